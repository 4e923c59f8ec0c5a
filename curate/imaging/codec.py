"""Turns an image file into upright 8-bit RGB, and back into a file that every trainer reads alike."""

import io
from contextlib import suppress
from typing import Any, NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from curate.arrays import Bytes

MAX_PIXELS = 250_000_000
# Pillow's own guard would warn about ordinary 100-megapixel photos.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Listed, because some of Pillow's other formats run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM")
SUFFIXES = frozenset(
    (
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".mpo",
        ".png",
        ".webp",
        ".tif",
        ".tiff",
        ".bmp",
        ".gif",
        ".avif",
        ".ppm",
        ".pgm",
    )
)
PORTABLE_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "WEBP": ".webp", "BMP": ".bmp"}
JPEG_FORMATS = ("JPEG", "MPO")
JPEG_END = b"\xff\xd9"
CONVERTED, TURNED = "converted from", "turned upright from EXIF orientation"  # manifests store these words


class UnreadableImageError(Exception):
    pass


class ImageTooLargeError(UnreadableImageError):
    pass


class Decoded(NamedTuple):
    rgb: Bytes
    size: tuple[int, int]  # upright width and height, before any reduction
    exif: Image.Exif
    orientation: int
    suffix: str  # of the exported file
    conversions: tuple[str, ...]  # why the file cannot be exported as it is
    quantisation: float  # the mean step of a JPEG's luminance table; 0 for other formats


def decode(data: bytes, at_least: int = 0) -> Decoded:
    """With `at_least`, a JPEG may come back reduced, which is faster, with no side shorter than that."""
    try:
        return _decode(data, at_least)
    except Image.DecompressionBombError as error:
        raise ImageTooLargeError(f"more than the limit of {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not an image in a known format" if data else "empty file") from error
    # Pillow's parsers report damage with all of these.
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, IndexError) as error:
        raise UnreadableImageError(str(error)) from error


def is_conversion(repair: str) -> bool:
    """Whether a row's repair says that its file is not upright 8-bit RGB in a common format."""
    return repair.startswith((CONVERTED, TURNED))


def _decode(data: bytes, at_least: int) -> Decoded:
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    conversions, orientation, exif = _conversions(image), _orientation(image), image.getexif()
    is_jpeg = image.format in JPEG_FORMATS
    suffix = ".png" if conversions and not is_jpeg else PORTABLE_SUFFIXES[image.format or ""]
    tables: dict[int, Any] = getattr(image, "quantization", {})
    rgb, size = None, image.size
    if is_jpeg and not conversions:
        # A third faster than Pillow, but it refuses harmless flaws, so Pillow has the last word.
        with suppress(ValueError):
            rgb = _decode_plain_jpeg(data, min(image.size) // at_least if at_least else 1, image.size)
    if rgb is None:
        ImageOps.exif_transpose(image, in_place=True)
        rgb, size = _as_rgb(image), image.size
    return Decoded(rgb, size, exif, orientation, suffix, conversions, sum(tables.get(0, ())) / 64)


def _conversions(image: ImageFile.ImageFile) -> tuple[str, ...]:
    # Pillow opens 16-bit colour as plain RGB. Only the decoder's arguments tell, and loading discards those.
    is_deep = any(";16" in str(tile.args) for tile in image.tile)
    is_animated = image.format not in JPEG_FORMATS and getattr(image, "is_animated", False)
    found = []
    if image.mode != "RGB" or is_deep or image.has_transparency_data:
        found.append(f"{CONVERTED} {'16-bit ' * is_deep}{image.mode} to RGB")
    elif image.format not in PORTABLE_SUFFIXES or is_animated:
        found.append(f"{CONVERTED} {image.format} to PNG")
    if (orientation := _orientation(image)) != 1:
        found.append(f"{TURNED} {orientation}")
    return tuple(found)


def _orientation(image: Image.Image) -> int:
    value = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(value) if value in range(2, 9) else 1


def _decode_plain_jpeg(data: bytes, most_reduction: int, size: tuple[int, int]) -> Bytes:
    # Only whole reductions that divide the size are fast and keep the frame exactly.
    factor = next((n for n in (8, 4, 2) if n <= most_reduction and size[0] % n == size[1] % n == 0), 1)
    return np.asarray(simplejpeg.decode_jpeg(data, min_width=size[0] // factor, min_height=size[1] // factor))


def _as_rgb(image: Image.Image) -> Bytes:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow would clip these to white instead of scaling them.
        levels = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode != "F" else next((top for top in (1, 255) if levels.max() <= top), levels.max())
        image = Image.fromarray(np.clip(np.rint(levels * (255 / white)), 0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def encode(rgb: Bytes, suffix: str, quality: int = 95) -> bytes:
    if suffix == ".jpg":
        return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality))
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, Image.registered_extensions()[suffix], lossless=True, compress_level=3)
    return file.getvalue()


def terminated(data: bytes, suffix: str) -> bytes:
    """Ultralytics would rewrite, in place, a JPEG whose last bytes are not its end marker."""
    return data + JPEG_END if suffix == ".jpg" and not data.endswith(JPEG_END) else data


def resized(image: Bytes, width: int, height: int) -> Bytes:
    shrinks = width * height < image.shape[0] * image.shape[1]
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def preview(data: bytes, side: int) -> bytes:
    """An upright JPEG of at most this long a side, for pages."""
    rgb = decode(data, at_least=side // 2).rgb
    scale = min(side / max(rgb.shape[:2]), 1)
    return encode(resized(rgb, max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)), ".jpg", 75)
