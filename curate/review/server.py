"""Serves a session on loopback, and tells the person how to get there."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from werkzeug.serving import WSGIRequestHandler, make_server

from curate.errors import InputError
from curate.review.app import create_app
from curate.review.session import Session

LOOPBACK = "127.0.0.1"


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """The page's address, for as long as it is served. Port 0 is any free one."""
    token = secrets.token_hex(16)
    try:
        # Bound here, since Werkzeug would exit the program if the port is taken.
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    with listener:
        app = create_app(session, token)
        server = make_server(LOOPBACK, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        finally:
            server.shutdown()


def invite(address: str, browser: bool, say: Callable[[str], None]) -> None:
    say(f"Review at {address}")
    say("Each verdict is saved as you give it. Press Ctrl-C here when you are done.")
    if not (browser and _has_desktop() and webbrowser.open(address)):
        port = urlsplit(address).port
        say("From another computer, forward the port and open the same address there:")
        say(f"  ssh -N -L {port}:{LOOPBACK}:{port} {socket.gethostname()}")


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    if any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")):
        return True
    return sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ
