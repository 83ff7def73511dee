"""A backend behind nginx, which has checked all of the request but its body."""

import base64
import hashlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Backend(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_signed = self.headers["Attest-Digest"] == base64.b64encode(hashlib.sha256(body).digest()).decode()
        self.send_response(200 if is_signed else 403)
        self.end_headers()
        self.wfile.write(b"paid\n" if is_signed else b"the body is not the signed one\n")


ThreadingHTTPServer(("127.0.0.1", 8000), Backend).serve_forever()
