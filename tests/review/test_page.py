"""The real page in headless Chromium, driven by keyboard."""

import shutil
import sys
from contextlib import contextmanager

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import curate
from curate.review.server import serving
from curate.review.session import open_session
from tests.helpers import flight, rows_of, scene, yolo_source
from tests.review.projects import dimmed, ingest, left_out, review_command, twins

# The mean level of what a canvas shows, without its margins.
BRIGHTNESS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(canvas.width / 2 - 100, canvas.height / 2 - 100, 200, 200);
    return data.filter((_, n) => n % 4 < 3).reduce((sum, level) => sum + level) / (200 * 200 * 3);
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, the policy blocks anything, or a request leaves loopback."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def visit(page, address):
    page.goto(address)
    page.wait_for_selector("body:not([aria-busy]) #keys button")


@contextmanager
def reviewing(project, page):
    with open_session(project) as session, serving(session) as address:
        visit(page, address)
        yield


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_selector("body:not([aria-busy]), dialog[open]")


def shown(page):
    return [name.rpartition("/")[2] for name in page.locator(".name").all_text_contents()]


def badges(page):
    return page.locator(".badge").all_text_contents()


def test_a_verdict_an_undo_an_excluded_group_a_kill_a_restart_and_the_split(project, page):
    video = {f"indoor_mp4-{n}.jpg": frame for n, frame in enumerate(flight(1, 6))}
    ingest(project, twins("a", "b", "c") | video)
    with review_command(project) as (process, address):
        visit(page, address)
        assert set(shown(page)) < set(video)  # frames of a moving camera are more doubtful than dimmed copies
        press(page, "g")
        expect(page.locator("dialog img")).to_have_count(6)
        press(page, "Escape")
        assert not (project / "data_manifests/decisions.jsonl").exists()
        press(page, "g", "Enter")
        expect(page.locator("#message")).to_have_text("Saved: Exclude a group of 6 images")

        first = shown(page)
        assert badges(page) == ["keeper", "drop"]
        press(page, "Enter")
        assert shown(page) != first
        expect(page.locator("#count")).to_have_text("1 of 3 answered")
        press(page, "z")
        assert shown(page) == first
        expect(page.locator("#count")).to_have_text("0 of 3 answered")
        press(page, "k")

        second = shown(page)
        press(page, "2")
        assert badges(page) == ["drop", "keeper"]
        press(page, "Enter")
        third = shown(page)
        process.kill()
        process.wait()
        press(page, "x")
        expect(page.locator("#message")).to_contain_text("Not confirmed")
        assert shown(page) == third

    with review_command(project) as (process, address):
        visit(page, address)
        expect(page.locator("#count")).to_have_text("0 of 1 answered")
        assert shown(page) == third
        press(page, "u")
        expect(page.locator("#tiles")).to_contain_text("Nothing is left in this queue")

    assert left_out(project) == dict.fromkeys(video, "excluded") | {second[0]: "duplicate"}
    rows = rows_of(project)
    assert [len({rows[name].group for name in pair}) for pair in (first, third)] == [1, 2]


def test_accepting_the_rest_and_going_on_to_the_last_queue(project, page):
    ingest(project, twins("a", "b") | {"sky.jpg": scene(1), "fog.jpg": scene(2)}, {"sky.jpg": None, "fog.jpg": None})
    with reviewing(project, page):
        press(page, "a")
        expect(page.locator("dialog label").first).to_contain_text("accept 2 clusters and drop 2 images")
        press(page, "Enter")
        expect(page.locator("#count")).to_have_text("2 of 2 answered")
        press(page, "Enter", "ArrowRight", "Space")
        assert dict(zip(shown(page), badges(page), strict=True)) == {"fog.jpg": "hold", "sky.jpg": "background"}
        press(page, "Enter", "Enter")
        expect(page.locator("#tiles")).to_contain_text("All done")
    assert left_out(project) == {"a-twin.jpg": "duplicate", "b-twin.jpg": "duplicate", "fog.jpg": "unlabelled"}


def test_a_held_key_answers_only_one_case(project, page):
    ingest(project, twins("a", "b"))
    with reviewing(project, page):
        for _ in range(3):
            page.keyboard.down("Enter")
            page.wait_for_selector("body:not([aria-busy])")
        expect(page.locator("#count")).to_have_text("1 of 2 answered")


@pytest.mark.parametrize("turn", [Image.FLIP_LEFT_RIGHT, Image.ROTATE_90])
def test_a_turned_copy_is_shown_turned_back_for_zoom_blink_and_difference(project, page, turn):
    ingest(project, {"a.png": scene(1), "turned.png": scene(1).transpose(turn)})
    with reviewing(project, page):
        copy = page.locator("canvas").nth(1)
        press(page, "h")
        whole = copy.evaluate(BRIGHTNESS)
        press(page, "+", "+")
        assert copy.evaluate(BRIGHTNESS) != pytest.approx(whole, abs=1)
        press(page, "d")
        assert copy.evaluate(BRIGHTNESS) < 3 < whole
        press(page, "b")
        page.wait_for_selector("figure[data-showing='image 1']")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no < in a name")
def test_names_stay_text(project, page):
    name, label = "<img src=x onerror=alert(1)>.jpg", "<b>fire</b>"
    source = yolo_source(project / "<i>", {name: scene(1), "b.jpg": dimmed(scene(1))}, names=f"['{label}', smoke]")
    curate.ingest([source], project=project, classes=[label, "smoke"])
    with reviewing(project, page):
        assert shown(page) == [name, "b.jpg"]
        expect(page.locator(".verdict").first).to_contain_text(f"1 {label}")
        assert page.locator("img, b, i").count() == 0
