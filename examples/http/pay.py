"""A backend that asks `attestmill serve` about each request. `is_attested` is the part to copy."""

from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def is_attested(request: BaseHTTPRequestHandler, body: bytes) -> bool:
    headers = {name: request.headers.get(name, "") for name in ("Attest-Key", "Attest-Challenge", "Attest-Assertion")}
    headers |= {"X-Forwarded-Method": request.command, "X-Forwarded-Uri": request.path}
    with closing(HTTPConnection("127.0.0.1:8470", timeout=5)) as front:
        front.request("POST", "/attest/check", body, headers)
        return front.getresponse().status == 200


class Backend(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        is_good = 0 <= length <= 1 << 20 and is_attested(self, self.rfile.read(length))
        self.send_response(200 if is_good else 403)
        self.end_headers()
        self.wfile.write(b"paid\n" if is_good else b"refused\n")


ThreadingHTTPServer(("127.0.0.1", 8000), Backend).serve_forever()
