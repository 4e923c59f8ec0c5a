"""What each queue asks, and that the next split obeys each answer."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

import curate
from curate.review.cases import MOST_PICTURES, Answer
from curate.review.session import open_session
from tests.helpers import FIRE_AND_SMOKE, encoded, flight, rows_of, scene, stills, write_files
from tests.review.projects import (
    accept_all,
    case_with,
    decide,
    dimmed,
    ignited,
    ingest,
    left_out,
    names,
    questions,
    split_rows,
    twins,
)

FIRE = "0 0.5 0.5 0.2 0.2\n"
FIRE_ELSEWHERE = "0 0.2 0.2 0.2 0.2\n"


@pytest.mark.parametrize(
    ("words", "missing", "groups"),
    [
        (("keep", "drop"), {"a-twin.jpg": "duplicate"}, 1),
        (("drop", "keep"), {"a.jpg": "duplicate"}, 1),
        (("keep", "keep"), {}, 1),
        (("unrelated", "unrelated"), {}, 2),
        (("keep", "unrelated"), {}, 2),
        (("exclude", "keep"), {"a.jpg": "excluded"}, 1),
    ],
)
def test_split_obeys_a_verdict_on_look_alikes_and_it_is_not_asked_again(project, words, missing, groups):
    ingest(project, twins("a", "b"))
    decide(project, "duplicates", dict(zip(("a.jpg", "a-twin.jpg"), words, strict=True)))
    assert left_out(project) == missing
    rows = rows_of(project)
    assert len({rows["a.jpg"].group, rows["a-twin.jpg"].group}) == groups
    assert questions(project, "duplicates") == [["b-twin.jpg", "b.jpg"]]


def test_one_cluster_can_take_every_word_at_once(project):
    variants = {f"{name}.jpg": ImageEnhance.Brightness(scene(1)).enhance(1 - n / 12) for n, name in enumerate("abcde")}
    ingest(project, variants)
    words = dict(zip(variants, ("drop", "keep", "keep", "unrelated", "exclude"), strict=True))
    decide(project, "duplicates", words)
    assert left_out(project) == {"a.jpg": "duplicate", "e.jpg": "excluded"}
    rows = rows_of(project)
    assert rows["a.jpg"].group == rows["b.jpg"].group == rows["c.jpg"].group != rows["d.jpg"].group
    assert questions(project, "duplicates") == []


def test_dropping_every_image_is_refused(project):
    ingest(project, twins("a"))
    with pytest.raises(curate.InputError, match="Keep at least one"):
        decide(project, "duplicates", {"a.jpg": "drop"})
    assert left_out(project) == {}


def test_no_keeper_replaces_a_frame_from_the_other_side_of_ignition(project):
    images = {"before.jpg": scene(1), "before-twin.jpg": dimmed(scene(1)), "after.jpg": ignited(scene(1))}
    ingest(project, images, {"before.jpg": "", "before-twin.jpg": "", "after.jpg": FIRE})
    with open_session(project) as session:
        (case,) = session.cases("duplicates")
        for keeper, name in enumerate(names(case)):
            marks = dict(zip(names(case), session.queues["duplicates"].proposal(case, keeper), strict=True))
            others = ["before.jpg", "before-twin.jpg"] if name == "after.jpg" else ["after.jpg"]
            assert all(marks[other].word == "keep" and "Other labels" in marks[other].warning for other in others)


def test_accepting_the_rest_loses_labels_only_in_an_offer_that_says_so(project):
    labels = {"b.jpg": FIRE, "b-twin.jpg": FIRE_ELSEWHERE, "c.jpg": FIRE, "c-twin.jpg": ""}
    ingest(project, twins("a", "b", "c"), labels)
    with open_session(project) as session:
        *safe, lossy = session.queues["duplicates"].offers(session.cases("duplicates"))
        assert all("loses no labels" in offer.title for offer in safe)
        assert "loses differently placed boxes" in lossy.title
        session.answer(*safe[-1])
    assert left_out(project) == {"a-twin.jpg": "duplicate"}
    assert questions(project, "duplicates") == [["b-twin.jpg", "b.jpg"]]


@pytest.mark.parametrize(
    ("turn", "centre"),
    [
        (Image.FLIP_LEFT_RIGHT, "0.8 0.3 0.1 0.2"),
        (Image.ROTATE_180, "0.8 0.7 0.1 0.2"),
        (Image.ROTATE_90, "0.3 0.8 0.2 0.1"),
        (Image.ROTATE_270, "0.7 0.2 0.2 0.1"),
    ],
)
def test_the_boxes_of_a_turned_copy_are_compared_turned_back(project, turn, centre):
    images = {"a.jpg": scene(1), "turned.jpg": dimmed(scene(1)).transpose(turn)}
    ingest(project, images, {"a.jpg": "0 0.2 0.3 0.1 0.2\n", "turned.jpg": f"0 {centre}\n"})
    with open_session(project) as session:
        (case,) = session.cases("duplicates")
        assert session.queues["duplicates"].proposal(case) == [("keep", ""), ("drop", "")]


def test_copies_of_one_roboflow_upload_are_not_asked_about(project):
    ingest(project, {f"ridge_jpg.rf.{'a' * 32}.jpg": scene(1), f"ridge_jpg.rf.{'b' * 32}.jpg": dimmed(scene(1))})
    assert questions(project, "duplicates") == []
    assert curate.dedupe(project=project).clusters == 0


def test_a_large_cluster_comes_a_screenful_at_a_time(project):
    ingest(project, {f"take{n}.jpg": ignited(scene(1), 100 + 5 * n) for n in range(30)})
    with open_session(project) as session:
        assert [len(case.pictures) for case in accept_all(session, "duplicates")] == [MOST_PICTURES, 7]
    assert len(left_out(project)) == 29


def test_keeping_a_drifting_camera_s_frames_raises_no_new_questions(project):
    wide = scene(1).resize((768, 512))
    ingest(project, {f"pan{n}.jpg": wide.crop((5 * n, 0, 5 * n + 600, 400)) for n in range(20)})
    with open_session(project) as session:
        cases = session.cases("duplicates")
        assert len(cases) > 1
        session.answer("test", [Answer(case, ["keep"] * len(case.pictures)) for case in cases])
    assert questions(project, "duplicates") == []


def conflicting(project):
    """One identical file and one re-encoded, each with fire and smoke in `forest` and only fire in `second`."""
    ingest(project, {"a.jpg": scene(1), "b.jpg": scene(2)})
    copies = {"a2.jpg": scene(1), "b2.jpg": encoded(scene(2), quality=80)}
    ingest(project, copies, dict.fromkeys(copies, FIRE), source="second")


@pytest.mark.parametrize("name", ["a", "b"])
def test_the_chosen_labels_are_exported_once(project, name):
    conflicting(project)
    assert questions(project, "duplicates") == []
    decide(project, "conflicts", {f"{name}.jpg": "drop", f"{name}2.jpg": "keep"})
    (exported,) = (row for key, row in split_rows(project).items() if key.startswith(name) and row.split)
    assert (project / exported.path.replace("images", "labels")).with_suffix(".txt").read_text().count("\n") == 1
    assert len(questions(project, "conflicts")) == 1
    assert questions(project, "duplicates") == []


def test_a_conflict_can_be_left_as_it_is(project):
    conflicting(project)
    for name in "ab":
        decide(project, "conflicts", {f"{name}.jpg": "keep", f"{name}2.jpg": "keep"})
    assert questions(project, "conflicts") == questions(project, "duplicates") == []
    assert curate.dedupe(project=project).label_conflicts == 0
    assert left_out(project) == {"a2.jpg": "duplicate"}


def test_every_conflict_between_two_sources_is_settled_at_once(project):
    conflicting(project)
    with open_session(project) as session:
        offers = {offer.title: offer for offer in session.queues["conflicts"].offers(session.cases("conflicts"))}
        session.answer(*offers["Take the labels of second over forest: 2 conflicts"])
    exported = [row for name, row in split_rows(project).items() if row.split and not name.startswith("still")]
    assert [row.classes for row in exported] == [{"fire"}, {"fire"}]


def test_a_look_alike_is_asked_about_once_its_labels_are_settled(project):
    conflicting(project)
    ingest(project, {"a-twin.jpg": dimmed(scene(1))}, source="third")
    with open_session(project) as session:
        assert session.cases("duplicates") == []
        accept_all(session, "conflicts")
        assert [names(case) for case in session.cases("duplicates")] == [["a.jpg", "a-twin.jpg"]]


def test_flagged_images_stay_unless_excluded(project):
    blurred, dark = scene(1).filter(ImageFilter.GaussianBlur(6)), scene(2).point(lambda v: v // 12)
    ingest(project, {"blurred.jpg": blurred, "dark.jpg": dark})
    assert questions(project, "quality") == [["blurred.jpg"], ["dark.jpg"]]
    decide(project, "quality", {"blurred.jpg": "exclude"})
    decide(project, "quality", {"dark.jpg": "keep"})
    assert left_out(project) == {"blurred.jpg": "excluded"}
    assert questions(project, "quality") == []


def test_a_held_out_image_is_exported_only_if_called_background(project):
    images = {"empty.jpg": scene(1), "unknown.jpg": scene(2), "broken.jpg": scene(3)}
    ingest(project, images, {"empty.jpg": None, "unknown.jpg": None, "broken.jpg": "0 0.5 oops\n"})
    assert questions(project, "unlabelled") == [["broken.jpg"], ["empty.jpg", "unknown.jpg"]]
    decide(project, "unlabelled", {"empty.jpg": "background"})
    assert left_out(project) == {"unknown.jpg": "unlabelled", "broken.jpg": "bad-labels"}
    assert rows_of(project)["empty.jpg"].boxes == ()
    assert questions(project, "unlabelled") == [["broken.jpg"]]


def test_calling_an_image_background_does_not_erase_the_boxes_that_it_gains(project):
    ingest(project, {"late.jpg": scene(1)}, {"late.jpg": None})
    decide(project, "unlabelled", {"late.jpg": "background"})
    (project / "forest/labels/late.txt").write_text(FIRE_AND_SMOKE)
    assert split_rows(project)["late.jpg"].classes == {"fire", "smoke"}


def test_a_held_out_image_can_be_given_a_class(project):
    files = {f"{('fire', 'nofire')[n % 2]}/{name}": image for n, (name, image) in enumerate(stills(6).items())}
    source = write_files(project / "folders", files | {"loose.jpg": scene(1)})
    curate.ingest([source], project=project, classes=["fire", "nofire"])
    decide(project, "unlabelled", {"loose.jpg": "class nofire"})
    assert "/nofire/" in split_rows(project)["loose.jpg"].path


def test_an_off_topic_video_is_one_question_and_can_be_excluded_whole(project):
    indoor = {f"office_mp4-{n}.jpg": Image.fromarray(np.roll(frame, 1, 2)) for n, frame in enumerate(flight(1, 4))}
    ingest(project, stills(24) | indoor)
    with open_session(project) as session:
        strangest = session.cases("unusual")[0]
        assert names(strangest) == list(indoor)
        session.exclude_group(strangest.pictures[0].index)
        others = accept_all(session, "unusual")
    assert len(others) < 3
    assert left_out(project) == dict.fromkeys(indoor, "excluded")
    assert questions(project, "unusual") == []


@pytest.fixture
def bridged(project):
    """Two videos, and one frame of the second that looks like the first."""
    frames = {f"clip{seed}_mp4-{n}.jpg": frame for seed in (1, 2) for n, frame in enumerate(flight(seed, 11))}
    ingest(project, frames | {"clip2_mp4-99.jpg": dimmed(flight(1, 11)[-1])})
    return project


@pytest.mark.parametrize(("word", "groups"), [("keep", 1), ("cut", 2)])
def test_a_weak_link_is_confirmed_or_cut(bridged, word, groups):
    decide(bridged, "links", {"clip2_mp4-99.jpg": word})
    rows = split_rows(bridged)
    assert len({rows["clip1_mp4-0.jpg"].group, rows["clip2_mp4-0.jpg"].group}) == groups
    assert questions(bridged, "links") == []


def test_a_group_is_excluded_as_it_is_after_a_cut(bridged):
    with open_session(bridged) as session:
        (case,) = session.cases("links")
        assert len(session.group_of(case.pictures[0].index)) == 23
        session.answer("test", [Answer(case, ["keep", "cut"])])
        assert sorted(len(session.group_of(picture.index)) for picture in case.pictures) == [11, 12]


def test_an_excluded_image_is_not_offered_as_a_keeper_until_that_is_undone(project):
    ingest(project, twins("a", "b"))
    with open_session(project) as session:
        session.exclude_group(case_with(session, "duplicates", "a.jpg").pictures[0].index)
        assert len(accept_all(session, "duplicates")) == 1
        session.undo()
        session.undo()
        assert len(session.cases("duplicates")) == 2
    assert left_out(project) == {}
