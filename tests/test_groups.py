"""Each kind of evidence: what it links, and what it must leave apart."""

import hashlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

import curate
from curate import InputError
from curate.names import m4sfwd_clip, video_name
from tests.helpers import encoded, flight, rows_of, run, scene, stills, write_files, yolo_source


def grouped(images, tmp_path, recipe="", **options):
    """The groups of two or more, as sets of file names. Three stills make sure that a split is possible."""
    project = tmp_path / "p"
    curate.ingest(yolo_source(tmp_path / "s", images | stills(3, 900)), project=project, **options)
    with (project / "data_manifests/sources.yaml").open("a") as file:
        file.write(recipe)
    return regrouped(project)


def regrouped(project):
    curate.split(project=project, fresh=True)
    groups = {}
    for row in curate.read_manifest(project).rows:
        groups.setdefault(row.group, set()).add(row.source_path.removeprefix("images/"))
    return sorted((names for names in groups.values() if len(names) > 1), key=min)


def roboflow(stem, copy=0):
    return f"{stem}_jpg.rf.{hashlib.md5(f'{stem}{copy}'.encode()).hexdigest()}.jpg"


def unrelated(names):
    return {name: scene(300 + n) for n, name in enumerate(names)}


def mosaic(seeds):
    image = Image.new("RGB", (768, 512))
    for n, seed in enumerate(seeds):
        image.paste(scene(seed), (n % 2 * 384, n // 2 * 256))
    return image


@pytest.mark.parametrize(
    "changed",
    [
        lambda image: image.crop((90, 40, 384, 256)),
        lambda image: image.rotate(25, Image.Resampling.BICUBIC),
        lambda image: ImageEnhance.Brightness(ImageOps.flip(image).crop((0, 30, 300, 256))).enhance(0.6),
        lambda image: encoded(image.crop((60, 0, 384, 256)).resize((256, 256)), quality=30),
        lambda image: mosaic([7, 1, 8, 9]),
    ],
    ids=["cropped", "rotated", "flipped and darkened", "stretched and compressed", "in a mosaic"],
)
def test_a_changed_picture_is_found(changed, tmp_path):
    assert grouped({"a.jpg": scene(1), "b.jpg": changed(scene(1))}, tmp_path) == [{"a.jpg", "b.jpg"}]


def test_mosaics_that_share_a_tile_are_linked(tmp_path):
    assert grouped({"a.jpg": mosaic([1, 2, 3, 4]), "b.jpg": mosaic([5, 6, 7, 1])}, tmp_path) == [{"a.jpg", "b.jpg"}]


@pytest.mark.parametrize("overlay", ["banner", "centre", "tiled"])
def test_an_overlay_neither_links_places_nor_hides_a_moving_camera(overlay, tmp_path):
    def stamped(image):
        pen = ImageDraw.Draw(image)
        if overlay == "banner":
            pen.rectangle((0, 215, 384, 256), "navy")
        places = {
            "banner": [(5, 220)],
            "centre": [(60, 110)],
            "tiled": [(x, y) for x in (5, 200) for y in (20, 110, 200)],
        }
        for place in places[overlay]:
            pen.text(place, "Stock24 LIVE", "white", ImageFont.load_default(40 if overlay == "centre" else 26))
        return image

    frames = flight(1, 10)
    images = unrelated(f"{name}.jpg" for name in "cdefgh") | {"a.jpg": frames[0], "b.jpg": frames[-1]}
    assert grouped({name: stamped(image) for name, image in images.items()}, tmp_path) == [{"a.jpg", "b.jpg"}]


def test_letterbox_bars_are_no_evidence(tmp_path):
    images = {name: ImageOps.pad(image.crop((0, 0, 384, 180)), (384, 384)) for name, image in stills(25).items()}
    assert grouped(images, tmp_path) == []


def test_pictures_without_keypoints_do_no_harm(tmp_path, project):
    flat = {f"{colour}.png": Image.new("RGB", (64, 64), colour) for colour in ("red", "green", "black")}
    curate.ingest(
        yolo_source(tmp_path / "s", flat | {"strip.png": Image.new("RGB", (9000, 32), "grey")}), project=project
    )
    assert regrouped(project) == []


@pytest.mark.parametrize(
    ("name", "video"),
    [
        (roboflow("1-Zenmuse_X4S_1_1_mp4-104"), "1-zenmuse_x4s_1_1_mp4"),
        ("DJI_0042.MOV_frame12.png", "dji_0042_mov"),
        (roboflow("yt-M97sJdyeEM4-0040"), "yt-M97sJdyeEM4"),
        (roboflow("fire_0001"), None),
        ("remove-12.jpg", None),
    ],
)
def test_video_names(name, video):
    assert video_name(name) == video


def test_m4sfwd_names():
    assert m4sfwd_clip(roboflow("1-no_objects-noon_7")) == ("1-no_objects-noon", "1-")
    assert m4sfwd_clip(roboflow("1_mountain_lake_daytime_0050")) == ("1_mountain_lake_daytime", "1_")
    assert m4sfwd_clip(roboflow("1_fire_0050")) is None


@pytest.mark.parametrize("by_terrain", [False, True])
def test_videos_and_clips_are_grouped_by_name_alone(by_terrain, tmp_path):
    stems = ["a_mp4-1", "a_mp4-9", "b_mp4-1", "1-multi_fire_night_1", "1-multi_fire_night_80", "1-no_objects_3"]
    names = [*map(roboflow, stems), roboflow("1_mountain_lake_night_0010")]
    found = grouped(unrelated(names), tmp_path, f"    group_by_terrain: {by_terrain}\n")
    assert found == [set(names[3 : 5 + by_terrain]), set(names[:2])]


def test_roboflow_copies_are_linked_but_mere_namesakes_are_not(tmp_path):
    copies = [roboflow("California-Wildfires_Rob", n) for n in range(2)]
    images = unrelated([*copies, *(roboflow(str(n)) for n in range(1, 7))])
    images[roboflow("1", copy=1)] = ImageOps.invert(scene(5))
    assert grouped(images, tmp_path) == [set(copies)]


def test_generic_names_count_in_an_augmented_export(tmp_path):
    families = [[roboflow(str(stem), copy) for copy in range(3)] for stem in range(2)]
    images = unrelated([*families[0], *families[1]])
    images[families[0][0]] = ImageOps.invert(scene(5))
    assert grouped(images, tmp_path) == list(map(set, families))


@pytest.mark.parametrize("name", ["CarOne{}.jpg", "ridge/{0}_{0}x.jpg"], ids=["numbered run", "folder"])
def test_a_continuous_sequence_is_one_group_across_a_cut(name, tmp_path):
    frames = {name.format(n): frame for n, frame in enumerate([*flight(1, 6), *flight(2, 6)])}
    assert grouped(frames, tmp_path) == [set(frames)]


def test_numbered_stills_are_no_sequence(tmp_path):
    assert grouped(unrelated(f"fire/fire_{n:04}.jpg" for n in range(20)), tmp_path) == []


def test_many_renumbered_clips_stay_apart(tmp_path):
    tints = [(1, 0.3, 0.3), (0.3, 1, 0.3), (0.3, 0.3, 2), (2, 2, 0.3), (2, 0.3, 2)]
    frames = [np.clip(np.multiply(frame, tint), 0, 255) for seed, tint in enumerate(tints) for frame in flight(seed, 6)]
    images = {f"img{n:02}.jpg": Image.fromarray(frame.astype(np.uint8)) for n, frame in enumerate(frames)}
    assert list(map(len, grouped(images, tmp_path))) == [6] * 5


def test_exif_links_one_flight_and_parts_others(tmp_path):
    def shot(seed, camera, time, latitude=None):
        exif = Image.Exif()
        exif[0x0110] = camera
        exif.get_ifd(0x8769)[0x9003] = time
        if latitude:
            exif.get_ifd(0x8825).update({1: "N", 2: (latitude, 0.0, seed / 10), 3: "W", 4: (92.0, 0.0, 0.0)})
        return encoded(scene(seed), exif=exif)

    images = {
        "a.jpg": shot(1, "FC300", "2016:06:23 16:00:00", 46.0),
        "b.jpg": shot(2, "FC300", "2016:06:23 16:12:00", 46.0),
        "elsewhere.jpg": shot(3, "FC300", "2016:06:23 16:00:30", 12.0),
        "next-day.jpg": shot(4, "FC300", "2016:06:24 16:00:00", 46.0),
        "c.jpg": shot(5, "ELPH", "2016:06:23 16:00:05"),
        "d.jpg": shot(6, "ELPH", "2016:06:23 16:00:50"),
        "unset.jpg": shot(7, "ELPH", "2000:01:01 00:00:00"),
        "unset-too.jpg": shot(8, "ELPH", "2000:01:01 00:00:00"),
    }
    assert grouped(images, tmp_path) == [{"a.jpg", "b.jpg"}, {"c.jpg", "d.jpg"}]


def test_two_shots_with_the_same_rare_colours_are_linked(tmp_path):
    def snowy(image):
        return ImageOps.colorize(ImageOps.equalize(image.convert("L")), "navy", "white")

    shots = {f"{seed}{'abcd'[n]}x.jpg": snowy(frame) for seed in (1, 2) for n, frame in enumerate(flight(seed, 8)[4:])}
    others = {name: image.resize((300, 200)) for name, image in stills(10).items()}
    assert grouped(shots | others, tmp_path) == [set(shots)]
    assert "palette" in {step.kind for step in curate.why("1ax.jpg", "2ax.jpg", project=tmp_path / "p").links}


def test_scenes_from_a_pattern_and_a_spreadsheet(tmp_path):
    table = write_files(
        tmp_path, {"t.csv": "\ufeffOur fires\r\n File ;Scene;\r\nc.jpg;Camp\u00a0Fire.\r\n;\r\nD;camp  fire "}
    )
    images = unrelated(["ev1-a.jpg", "ev1-b.jpg", "ev2-a.jpg", "c.jpg", "d.jpg"])
    found = grouped(images, tmp_path, scene_table=table / "t.csv", scene_pattern=r"(ev\d+)-")
    assert found == [{"c.jpg", "d.jpg"}, {"ev1-a.jpg", "ev1-b.jpg"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,scene\na.jpg,x\na.jpg,y", "line 3"),
        ("name,place\na.jpg,x", "columns file, scene"),
        ("file,scene\nq,x", "Check the spelling"),
    ],
)
def test_a_faulty_scene_table_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        grouped({"a.jpg": scene(1)}, tmp_path, scene_table=write_files(tmp_path, {"t.csv": text}) / "t.csv")


def test_why_prints_the_chain_and_cut_parts_the_group(tmp_path):
    video = unrelated(f"x_mp4-{n}.jpg" for n in range(6)) | {f"y_mp4-{n}.jpg": scene(400 + n) for n in range(6)}
    video["y_mp4-3.jpg"] = video["x_mp4-2.jpg"].crop((80, 20, 384, 256))
    project = tmp_path / "p"
    assert grouped(video, tmp_path) == [set(video)]
    notes = "\n".join(curate.read_manifest(project).header.notes)
    assert all(words in notes for words in ("holds 80% of the images", "x_mp4-2.jpg", "y_mp4-3.jpg", "overlap:"))

    lines = run(project, "why", "x_mp4-0.jpg", rows_of(project)["y_mp4-0.jpg"].path).stdout.splitlines()
    assert [line.split()[1] for line in lines[1:-1:2]] == ["video:", "overlap:", "video:"]
    assert not curate.why("x_mp4-0", "still900", project=project).same_group
    with pytest.raises(InputError, match="could be"):
        curate.why("x_mp4", "y_mp4-0", project=project)

    curate.cut("x_mp4-2.jpg", "y_mp4-3.jpg", project=project)
    assert list(map(len, regrouped(project))) == [6, 6]
