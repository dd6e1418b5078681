"""A local site that keeps what it is sent, and what its scripts could see."""

import io
import threading
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from PIL import Image

from tests.daemon_process import wait_for

PAGES = Path(__file__).with_name("pages")
SECRET = b"SecretCamera"
CORNER = (40, 40)
PAGE = """<!doctype html><title>Site</title><link rel="stylesheet" href="/libraries/{css}.css"><body style="margin: 0">
<script src="/spy.js?visit={visit}&way={way}"></script><script src="/ways.js"></script>"""


class Server(ThreadingHTTPServer):
    """Answers with `self.answer(request, body) -> status, headers, body`, on a free port of this machine."""

    request_queue_size = 64

    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(request):
                status, headers, body = self.answer(
                    request, request.rfile.read(int(request.headers["Content-Length"] or 0))
                )
                request.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    request.send_header(name, value)
                request.end_headers()
                request.wfile.write(body)

            do_POST = do_PUT = do_GET

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@dataclass(frozen=True)
class Received:
    name: str
    modified_ms: str
    data: bytes = field(repr=False)

    @property
    def protected(self):
        """The tests' daemon writes JPEG. That tells its work from a clipboard's PNG, which never has metadata."""
        image = Image.open(io.BytesIO(self.data))
        image.load()
        return image.format == "JPEG" and not image.getexif() and SECRET not in self.data


class Visit:
    def __init__(self, site, way):
        self.id = uuid.uuid4().hex
        self.url = f"{site.url}/{self.id}/way/{way}"
        self.reports = defaultdict(list)
        self.seen, self.uploaded = self.reports["seen"], self.reports["uploaded"]

    def wait(self, report, count=1):
        wait_for(lambda: len(self.reports[report]) >= count, 120)
        return self.reports[report]

    def got_only_protected(self, count=1):
        return all(file.protected for file in self.wait("uploaded", count) + self.seen)

    def got_nothing(self):
        return not self.seen and not self.uploaded


class Site(Server):
    def __init__(self, libraries):
        self.libraries = libraries
        self.visits = {}
        super().__init__()
        self.idle_url = f"{self.url}/idle"

    def visit(self, way):
        visit = Visit(self, way)
        self.visits[visit.id] = visit
        return visit

    def answer(self, request, body):
        match urlsplit(request.path).path.strip("/").split("/"):
            case [visit, "way", way]:
                page = PAGE.format(visit=visit, way=way, css=way.removeprefix("chat-"))
                return 200, {"Content-Type": "text/html"}, page.encode()
            case ["idle"]:
                return 200, {"Content-Type": "text/html"}, b"<!doctype html>"
            case ["libraries", name] if (self.libraries / name).exists():
                kind = "text/css" if name.endswith(".css") else "text/javascript"
                return 200, {"Content-Type": f"{kind}; charset=utf-8"}, (self.libraries / name).read_bytes()
            case ["spy.js"]:
                return 200, {"Content-Type": "text/javascript"}, (PAGES / "spy.js").read_bytes()
            case ["ways.js"]:
                ways = [(PAGES / name).read_bytes() for name in ("ways.js", "chat.js")]
                return 200, {"Content-Type": "text/javascript"}, b"".join([*ways, b"begin();"])
            case [visit, report] if visit in self.visits:
                self.visits[visit].reports[report] += _files(request.headers["Content-Type"] or "", body)
                return 200, {"Content-Type": "text/plain"}, b"{}"
        return 404, {}, b""


def _files(content_type, body):
    if not content_type.startswith("multipart/"):
        return [body]
    parts = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    return [
        Received(
            part.get_filename(), part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        )
        for part in parts.walk()
        if part.get_filename() is not None
    ]
