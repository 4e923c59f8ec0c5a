"""What EXIF says about which camera took a picture, when and where."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base


class Capture(msgspec.Struct, frozen=True, array_like=True, gc=False):
    camera: str
    seconds: float  # by the camera's own clock
    position: tuple[float, float] | None  # latitude and longitude in degrees


def read_capture(exif: Image.Exif) -> Capture | None:
    if not exif:
        return None
    try:
        details = exif.get_ifd(IFD.Exif)
        taken = datetime.strptime(str(details[Base.DateTimeOriginal]).strip("\0 "), "%Y:%m:%d %H:%M:%S")
        position = _position(exif.get_ifd(IFD.GPSInfo))
    except (KeyError, ValueError, SyntaxError, OSError):
        return None
    names = (exif.get(Base.Make), exif.get(Base.Model), details.get(Base.BodySerialNumber))
    camera = " ".join(str(name).strip("\0 ") for name in names if name)
    return Capture(camera, taken.replace(tzinfo=UTC).timestamp(), position)


def _position(gps: dict[int, Any]) -> tuple[float, float] | None:
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        latitude = _degrees(gps[GPS.GPSLatitude]) * (-1 if gps.get(GPS.GPSLatitudeRef) == "S" else 1)
        longitude = _degrees(gps[GPS.GPSLongitude]) * (-1 if gps.get(GPS.GPSLongitudeRef) == "W" else 1)
        # A receiver without a fix writes zeros.
        if (latitude or longitude) and math.isfinite(latitude + longitude):
            return latitude, longitude
    return None


def _degrees(sexagesimal: Any) -> float:
    return float(sum(float(term) / 60**place for place, term in enumerate(sexagesimal)))
