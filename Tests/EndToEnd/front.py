"""A running `attestmill serve`, and a phone that signs requests for it without the program's help."""

import hashlib
import http.client
import socket
from typing import NamedTuple

from conftest import PROGRAM, Daemon, Mill, eventually, free_port
from jobs import Phone, base64_of
from workers import Service

TOKEN = "token-0123456789abcdef0123456789abcdef"
SECRET = "challenges-0123456789abcdef0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def result(self) -> int | str:
        return self.headers["Attest-Reason"] or self.status


def ask(port: int, method: str, target: str, headers: dict[str, str] | None = None, body: object = b"") -> Answer:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


def head(method: str, target: str, headers: dict[str, str], *more: str) -> bytes:
    lines = [f"{method} {target} HTTP/1.1", "Host: front", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, *more, "", ""]).encode()


def answer_on(connection: socket.socket) -> Answer:
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Answer(response.status, response.headers, response.read())


def signed_headers(phone: Phone, counter: int, challenge: str, method: str, target: str, body: bytes) -> dict[str, str]:
    digest = base64_of(hashlib.sha256(body).digest())
    job = phone.assertion(counter, "\n".join((challenge, method, target, digest)).encode())
    proof = {"Attest-Key": job["key_id"], "Attest-Challenge": challenge, "Attest-Assertion": job["object"]}
    return proof | {"Content-Digest": f"sha-256=:{digest}:"}


class Front(Service):
    def __init__(
        self, mill: Mill, *words: object, secrets: tuple[str, ...] = (SECRET,), files_max: int | None = None
    ) -> None:
        """`files_max` limits its open files, and so its connections."""
        self.listening = free_port()
        tokens, keys = mill.folder / "tokens", mill.folder / f"keys-{self.listening}"
        tokens.write_text(TOKEN + "\n")
        keys.write_text("\n".join(secrets))
        options = ["--listen", f"127.0.0.1:{self.listening}", "--token-file", tokens, "--challenge-key", keys]
        port = free_port()
        options += ["--http", f"127.0.0.1:{port}", "--timeout", "30s", *words, *mill.options]
        limiting = ["prlimit", f"--nofile={files_max}"] if files_max else []
        mill.daemons.append(Daemon([*limiting, PROGRAM, "serve", *options], mill.folder / f"serve-{port}.log"))
        super().__init__(mill.daemons[-1], port)

    def await_ready(self) -> "Front":
        eventually(lambda: self.get("/readyz")[0] == 200, "readiness of the front")
        return self

    def ask(self, method: str, target: str, headers: dict[str, str] | None = None, body: object = b"") -> Answer:
        return ask(self.listening, method, target, headers, body)

    def connect(self, sending: bytes = b"") -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.listening), timeout=60)
        connection.sendall(sending)
        return connection

    def challenge(self, phone: Phone) -> str:
        return self.ask("POST", "/attest/challenge", {"Attest-Key": phone.job("")["key_id"]}).body.decode()

    def sign(self, phone: Phone, counter: int, method: str, target: str, body: bytes = b"") -> dict[str, str]:
        return signed_headers(phone, counter, self.challenge(phone), method, target, body)
