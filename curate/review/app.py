"""The review page over HTTP. Every address begins with the token, so the page needs only relative links."""

import mimetypes
import secrets
import threading
from urllib.parse import urlsplit

import flask
import msgspec
from flask import Flask, Response, request

from curate.errors import InputError
from curate.imaging.codec import preview
from curate.review.session import Session
from curate.review.steps import STEPS, Query
from curate.review.views import View

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")  # with any port, since a tunnel may change it
SIDES = {"small": 640, "large": 1600, "full": 8192}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(session: Session, token: str) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which a browser will not run
    app, one_at_a_time = Flask(__name__, static_url_path=f"/{token}/static"), threading.Lock()

    @app.before_request
    def refuse_strangers() -> None:
        is_local = urlsplit(request.host_url).hostname in LOOPBACK_NAMES
        is_own = request.origin in (None, f"http://{request.host}")
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not (is_local and is_own and has_token):
            flask.abort(403, "Open the whole address that `curate dedupe --review` printed.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    @app.errorhandler(msgspec.DecodeError)
    def explain(error: Exception) -> tuple[View, int]:
        return {"error": str(error)}, 500 if isinstance(error, OSError) else 400

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/image/<int:index>/<any({', '.join(SIDES)}):size>")
    def image(index: int, size: str) -> Response:
        row = session.row(index)
        data, scan, kind = session.inventory.read(row), session.inventory.scan(index), "image/jpeg"
        # The file's own pixels where possible, or the difference view would show our compression.
        if scan.conversions or max(scan.width, scan.height) > SIDES[size]:
            data = preview(data, SIDES[size])
        elif scan.suffix != ".jpg":
            kind = f"image/{scan.suffix[1:]}"
        return Response(data, mimetype=kind, headers={"Cache-Control": "private, max-age=86400"})

    @app.post(f"/{token}/<any({', '.join(STEPS)}):step>")
    def take(step: str) -> View:
        query = msgspec.json.decode(request.get_data(), type=Query)
        if query.queue not in session.queues and (query.queue or step != "show"):
            raise InputError(f"There is no queue named {query.queue!r}.")
        with one_at_a_time:
            return STEPS[step](session, query)

    return app
