import io
import json
import signal
import socket
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from PIL import Image

from curate.review.server import invite, serving
from curate.review.session import open_session
from tests.helpers import encoded, run, scene
from tests.review.projects import ingest, left_out, review_command, twins


def fetch(address, path="", query=None, headers=None):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=60)
    try:
        target = path if path.startswith("/") else parts.path + path
        body = None if query is None else json.dumps(query)
        connection.request("POST" if body else "GET", target, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


def first_answer(address):
    view = json.loads(fetch(address, "show", {})[1])
    return {"queue": view["queue"], "case": view["case"]["id"], "words": ["keep", "drop"]}


@pytest.fixture
def address(project):
    ingest(project, twins("a") | {"0.tif": encoded(scene(1).resize((900, 600)), "TIFF")})
    with open_session(project) as session, serving(session) as address:
        yield address


def test_only_the_page_itself_may_give_a_verdict(project, address):
    answer, port = first_answer(address), urlsplit(address).port
    for path, headers in [
        ("/answer", {}),
        (f"/{'0' * 32}/answer", {}),
        ("answer", {"Origin": "http://example.org"}),
        ("answer", {"Origin": "null"}),
        ("answer", {"Origin": f"http://127.0.0.1:{port + 1}"}),
        ("answer", {"Host": f"example.org:{port}", "Origin": f"http://example.org:{port}"}),
    ]:
        assert fetch(address, path, answer, headers)[0] == 403
    assert not (project / "data_manifests/decisions.jsonl").exists()
    through_a_tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert fetch(address, "answer", answer, through_a_tunnel)[0] == 200


def test_nothing_is_served_without_the_token_or_by_path(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert "default-src 'none'" in fetch(address)[2]["Content-Security-Policy"]
    assert {fetch(address, path)[0] for path in ("/", "/image/0/small", "/static/main.js")} == {403}
    assert {fetch(address, path)[0] for path in ("image/a.jpg/small", "static/../app.py")} == {404}
    assert fetch(address, "image/999/small")[0] == 400


def test_images_come_as_a_browser_can_show_them(project, address):
    assert Image.open(io.BytesIO(fetch(address, "image/0/small")[1]), formats=["JPEG"]).size == (640, 427)
    assert fetch(address, "image/1/large")[1] == (project / "forest/images/a-twin.jpg").read_bytes()


def test_a_second_tab_cannot_answer_a_case_again(address):
    answer = first_answer(address)
    assert fetch(address, "answer", answer)[0] == 200
    status, body, _ = fetch(address, "answer", answer | {"words": ["drop", "keep"]})
    assert (status, b"settled meanwhile" in body) == (400, True)


def test_a_verdict_that_cannot_be_saved_is_not_confirmed(project, address):
    answer = first_answer(address)
    (project / "data_manifests/decisions.jsonl").mkdir()
    status, body, _ = fetch(address, "answer", answer)
    assert (status, b"decisions.jsonl" in body) == (500, True)
    assert first_answer(address) == answer


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_split_runs_during_a_review_and_ctrl_c_ends_it_with_one_json_object(project):
    ingest(project, twins("a", "b"))
    with review_command(project, "--json") as (process, address):
        assert fetch(address, "answer", first_answer(address))[0] == 200
        assert len(left_out(project)) == 1
        assert fetch(address, "answer", first_answer(address))[0] == 200
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert (process.returncode, json.loads(output)["answered"]) == (0, 2)


def test_without_a_desktop_it_says_how_to_forward_the_port(monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "1")
    said = []
    invite("http://127.0.0.1:8123/token/", True, said.append)
    assert "http://127.0.0.1:8123/token/" in said[0]
    assert "ssh -N -L 8123:127.0.0.1:8123 " in said[-1]


def test_a_port_that_is_taken(project):
    ingest(project, twins("a"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(project, "dedupe", "--review", "--port", taken.getsockname()[1], timeout=60)
    assert (result.returncode, "Choose another with --port" in result.stderr) == (2, True)
