"""The guide's way to a protected route, and examples/nginx under real nginx, against `demo --serve`.

The files are run as they are, but for their ports.
"""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import PROGRAM, Daemon, attestmill, environment, eventually, free_port
from front import ask
from served import Served

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/integrating.md").read_text()
# Debian has nginx in sbin.
PATH = f"{Path(PROGRAM).parent}:{os.environ['PATH']}:/usr/sbin"
FORGED = {"Attest-App": "forged", "Attest-Digest": "forged", "X-Forwarded-Method": "GET", "X-Forwarded-Uri": "/other"}
FORGED |= {"X-User": "forged"}


class Site:
    """A copy of examples/ on free ports, and the processes that run from it."""

    def __init__(self, demo: Served, folder: Path, stack: contextlib.ExitStack, front: int | None = None) -> None:
        self.demo, self.folder, self.stack = demo, folder, stack
        self.proxy, self.backend = free_port(), free_port()
        self.ports = {"8470": front or demo.env["ATTESTMILL_URL"].rpartition(":")[2], "8080": self.proxy}
        self.ports["8000"] = self.backend
        for path in shutil.copytree(ROOT / "examples", folder / "examples").rglob("*.*"):
            if path.is_file() and path.suffix != ".pyc":
                path.write_text(self.moved(path.read_text()))

    def moved(self, text: str) -> str:
        return re.sub(r"\b8(470|080|000)\b", lambda port: str(self.ports[port[0]]), text)

    def start(self, command: str, port: int) -> None:
        script = f'cd "$0" && exec {self.moved(command)}'
        daemon = Daemon(["sh", "-c", script, self.folder], self.folder / f"{port}.log", {"PATH": PATH})
        # Not a kill, which nginx's workers would outlive.
        self.stack.callback(daemon.process.wait)
        self.stack.callback(daemon.process.terminate)

        def is_listening() -> bool:
            assert daemon.process.poll() is None, daemon.log
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(is_listening, f"listener of {command}")

    def run(self, script: str) -> list[str]:
        env = environment(self.demo.env | {"PATH": PATH})
        done = subprocess.run(["sh", "-ec", self.moved(script)], cwd=self.folder, env=env, stdout=subprocess.PIPE)
        assert done.returncode == 0
        return done.stdout.decode().splitlines()

    def sign(self, target: str, *words: str) -> dict[str, str]:
        printed = attestmill("fake", "sign", "POST", target, *words, env=self.demo.env).stdout
        return dict(line.split(": ") for line in printed.splitlines())


class Echo(BaseHTTPRequestHandler):
    """A backend that says what the proxy told it."""

    def do_POST(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.headers.get("X-User", "").encode())
        self.wfile.write(f"{self.headers['Attest-App']} {self.headers['Attest-Reason']}".encode())


def blocks(heading: str) -> list[str]:
    return re.findall(r"```sh\n(.*?)```", GUIDE.split(f"## {heading}\n")[1].split("\n## ")[0], re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Served]:
    subprocess.run([ROOT / "scripts/install-packages", "curl", "nginx-light"], check=True)
    with Served(tmp_path_factory.mktemp("demo"), "--trust-content-digest") as served:
        attestmill("fake", "register", env=served.env)
        yield served


@pytest.fixture
def stack() -> Iterator[contextlib.ExitStack]:
    with contextlib.ExitStack() as stack:
        yield stack


def start_nginx_before_echo(site: Site) -> None:
    backend = site.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", site.backend), Echo))
    threading.Thread(target=backend.serve_forever, daemon=True).start()
    site.stack.callback(backend.shutdown)
    site.start(blocks("Protect a route at nginx")[0].splitlines()[1].rstrip(" &"), site.proxy)


def test_the_guide_leads_to_a_route_behind_nginx(demo, tmp_path, stack):
    site = Site(demo, tmp_path, stack)
    starting, calling = blocks("Protect a route at nginx")
    for command, port in zip(starting.splitlines(), (site.backend, site.proxy), strict=True):
        site.start(command.rstrip(" &"), port)
    printed = site.run(calling)
    assert printed[0].startswith("registered ")
    assert printed[1:] == ["paid", "403 counter_replayed", "the body is not the signed one"]


@pytest.mark.parametrize("language", ["python3", "node", "go"])
def test_the_guides_backends_ask_the_front_themselves(demo, tmp_path, stack, language):
    if not shutil.which(language):
        pytest.skip(f"needs {language}")
    site = Site(demo, tmp_path, stack)
    command = re.findall(rf"`({language} [^`]*examples/http/[^`]*)`", GUIDE)[0]
    if language == "go":
        # `go run` would leave its child behind.
        site.run(command.replace("run", "build", 1))
    site.start("./pay" if language == "go" else command.replace("python3", sys.executable), site.backend)
    assert site.run(blocks("Or ask from your backend")[0])[1:] == ["refused", "paid", "refused"]


def test_nginx_lets_a_phone_claim_nothing_and_reach_only_its_own_routes(demo, tmp_path, stack):
    start_nginx_before_echo(site := Site(demo, tmp_path, stack))
    proof = site.sign("/pay?a=%2F") | FORGED
    assert ask(site.proxy, "POST", "/pay?a=/", proof).result == "bad_signature"
    assert ask(site.proxy, "POST", "/pay?a=%2F", proof).body == b"ABCDE12345.com.example.app None"
    for target in ("/pay", "/v1/jobs", "/attest/check", "/attest/challenge/../../v1/jobs"):
        assert ask(site.proxy, "POST", target, FORGED).result == "malformed_request"
    assert ask(site.proxy, "POST", "/check", proof).status == 404

    assert ask(site.proxy, "POST", "/search", FORGED).body == b"None malformed_request"
    assert ask(site.proxy, "POST", "/catalogue", FORGED).result == "malformed_request"
    assert ask(site.proxy, "POST", "/catalogue", proof | {"Attest-Assertion": "A" * 4000}).status == 403
    eventually(lambda: any(ask(site.proxy, "POST", "/attest/challenge").status == 429 for _ in range(100)), "limit")


def test_with_no_front_nginx_fails_closed_but_where_it_is_told_not_to(demo, tmp_path, stack):
    start_nginx_before_echo(site := Site(demo, tmp_path, stack, front=free_port()))
    assert ask(site.proxy, "POST", "/pay", site.sign("/pay")).status == 500
    assert [ask(site.proxy, "POST", target, FORGED).body for target in ("/catalogue", "/search")] == [b"None None"] * 2


@pytest.mark.skipif(not shutil.which("traefik"), reason="needs traefik")
def test_traefik_forwards_the_body_and_lets_a_phone_claim_nothing(demo, tmp_path, stack):
    site = Site(demo, tmp_path, stack)
    site.start(f"{sys.executable} examples/nginx/compare.py", site.backend)
    site.start(re.findall(r"#   (traefik .*)", (ROOT / "examples/traefik/routes.yaml").read_text())[0], site.proxy)
    eventually(lambda: ask(site.proxy, "POST", "/pay").status == 403, "route")
    url = ("--url", f"http://127.0.0.1:{site.proxy}")
    attestmill("fake", "register", *url, env=demo.env)
    proof = site.sign("/pay?a=%2F", "--data", "five", *url) | FORGED
    results = [ask(site.proxy, "POST", "/pay?a=%2F", proof, body).result for body in (b"nine", b"five", b"five")]
    assert results == ["bad_signature", 200, "counter_replayed"]
