"""A camera on the network, played by a server of Motion JPEG."""

import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import pytest

from tests.deploy.patches import FIRE, lines, picture, video_frames, write_video
from tests.helpers import encoded
from train.deploy.predict import predict
from train.deploy.predictor import Predictor

CALM, BURNING = encoded(picture()), encoded(picture(fire=FIRE))


class Camera(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.refusals:
            server.refusals -= 1
            return self.send_error(503)
        self.send_response(200)
        if server.recording:
            self.send_header("Content-Length", len(server.recording))
            self.end_headers()
            return self.wfile.write(server.recording)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=cut")
        self.end_headers()
        with suppress(ConnectionError):
            while not server.refusals:
                jpeg = server.showing
                self.wfile.write(
                    b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                server.sent += 1
                time.sleep(0.01)
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.showing, server.sent, server.refusals, server.recording = CALM, 0, 0, None
        server.url = f"http://pilot:secret@127.0.0.1:{server.server_port}/video?key=secret"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.refusals = 999
        server.shutdown()


def test_a_slow_reader_skips_to_the_newest_frame(finder, camera):
    with closing(Predictor(finder).stream(camera.url)) as stream:
        first, sent = next(stream), camera.sent
        while camera.sent < sent + 50:
            time.sleep(0.01)
        camera.showing = BURNING
        while camera.sent < sent + 80:
            time.sleep(0.01)
        assert next(stream).frame > first.frame + 20
        assert any(prediction.boxes for prediction in islice(stream, 30))


def test_a_broken_connection_is_reported_and_mended(finder, camera):
    events = []
    with closing(Predictor(finder).stream(camera.url, events.append)) as stream:
        before = next(stream)
        camera.refusals = 1
        after = next(prediction for prediction in stream if len(events) == 2)
    assert [event.state for event in events] == ["lost", "restored"]
    assert after.frame > before.frame
    assert camera.refusals == 0


def test_ctrl_c_ends_a_stream_with_whole_files_that_hold_no_password(finder, camera, tmp_path):
    def interrupt(_alarm):
        raise KeyboardInterrupt

    camera.showing = BURNING
    summary = predict(finder, camera.url, project=tmp_path, annotate=True, on_event=interrupt)
    records = lines(summary.path)
    assert [record["type"] for record in records] == ["prediction"] * 4 + ["alarm"]
    assert summary.dropped == records[3]["frame"] - 3
    assert video_frames(summary.annotated / "stream.mp4")
    assert "secret" not in summary.path.read_text() + "".join(summary.describe())


def test_a_recording_on_a_server_loses_no_frame_and_ends(finder, camera, tmp_path):
    camera.recording = write_video(tmp_path / "a.avi", "." * 30).read_bytes()
    assert [prediction.frame for prediction in Predictor(finder).stream(camera.url)] == list(range(30))


def test_a_stream_that_never_opens_is_an_error(finder, camera, train):
    camera.refusals = 9
    result = train("predict", finder, camera.url)
    assert result.exit_code == 2
    assert f"Cannot open http://127.0.0.1:{camera.server_port}/video." in result.stderr
    assert not Path("predictions").exists()
