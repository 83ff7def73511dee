"""examples/, and the walk through them in docs/backends.md, against `demo --serve`."""

import base64
import http.client
import json
import os
import re
import subprocess
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import PROGRAM, Daemon, attestmill, environment, eventually, free_port, lines, objects
from served import Served, fake

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Served]:
    subprocess.run([ROOT / "scripts/install-packages", "curl", "jq", "kcat"], check=True)
    with Served(tmp_path_factory.mktemp("demo")) as served:
        yield served


def swift_backend() -> Path:
    """The one beside $ATTESTMILL, or else a release build."""
    if "ATTESTMILL" in os.environ and (beside := Path(PROGRAM).with_name("example-backend")).exists():
        return beside
    subprocess.run(["swift", "build", "-c", "release", "--product", "example-backend"], cwd=ROOT, check=True)
    return ROOT / ".build/release/example-backend"


@pytest.fixture(scope="module", params=["python", "swift"])
def port(request: pytest.FixtureRequest, demo: Served, tmp_path_factory: pytest.TempPathFactory) -> Iterator[int]:
    program = [swift_backend()] if request.param == "swift" else [sys.executable, ROOT / "examples/python/backend.py"]
    port = free_port()
    backend = Daemon([*program, demo.kafka.address, port], tmp_path_factory.mktemp("backend") / "log")
    try:
        backend.await_log("Listening")
        yield port
    finally:
        backend.kill()


class App:
    """What examples/ios does, with a simulated phone. Each method gives a request that is ready to be posted."""

    def __init__(self, demo: Served, port: int) -> None:
        self.demo, self.port, self.phone, self.account = demo, port, uuid.uuid4().hex, uuid.uuid4().hex

    def post(self, path: str, headers: dict[str, str] | None = None, body: bytes = b"") -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("POST", path, body, {"Account": self.account} | (headers or {}))
        with connection.getresponse() as response:
            return response.status, response.read().decode().strip()

    def attestation(self, *words: str) -> tuple[str, dict[str, str], bytes]:
        challenge = self.post("/challenge")[1]
        job = fake("attestation", "--phone", self.phone, "--client-data", challenge, *words, env=self.demo.env)
        return "/attest", {"Attest-Key": job["key_id"], "Attest-Challenge": challenge}, base64.b64decode(job["object"])

    def payment(self, *words: str, route: str = "/pay") -> tuple[str, dict[str, str], bytes]:
        challenge, body = self.post("/challenge")[1], '{"amount":5}'
        signed = f"{challenge} POST {route} {body}"
        job = fake("assertion", "--phone", self.phone, "--client-data", signed, *words, env=self.demo.env)
        headers = {"Attest-Key": job["key_id"], "Attest-Challenge": challenge, "Attest-Assertion": job["object"]}
        return "/pay", headers, body.encode()


@pytest.fixture
def app(demo: Served, port: int) -> App:
    app = App(demo, port)
    assert app.post(*app.attestation()) == (200, "registered")
    return app


def test_an_honest_app_may_pay_and_may_repeat_its_attestation(app):
    assert app.post(*app.payment()) == (200, "paid")
    assert app.post(*app.attestation()) == (200, "registered")
    assert app.post(*app.payment()) == (200, "paid")


def test_a_request_is_good_once_as_it_was_signed(app):
    request = app.payment()
    assert [app.post(*request) for _ in range(2)] == [(200, "paid"), (403, "challenge_unknown")]
    assert app.post(*app.payment("--spoil", "replayed")) == (403, "counter_replayed")
    assert app.post(*app.payment("--spoil", "forged")) == (403, "bad_signature")
    assert app.post(*app.payment()[:2], b'{"amount":500}') == (403, "bad_signature")
    assert app.post(*app.payment(route="/refund")) == (403, "bad_signature")


def test_a_key_and_a_challenge_belong_to_one_account(app):
    request = app.payment()
    app.account = "someone else"
    assert app.post(*request) == (403, "challenge_unknown")
    assert app.post(*app.payment()) == (403, "subject_mismatch")
    assert app.post(*app.attestation()) == (403, "subject_mismatch")


def test_a_key_that_was_refused_cannot_pay(demo, port):
    app = App(demo, port)
    assert app.post(*app.attestation("--spoil", "development-build")) == (403, "wrong_environment")
    assert app.post(*app.payment()) == (403, "unknown_key")


def test_a_request_that_is_not_whole_gets_an_answer(app):
    for name in ("Attest-Key", "Attest-Assertion"):
        for value in ("", "A", 'é"'):
            path, headers, body = app.payment()
            assert app.post(path, headers | {name: value}, body) == (400, "malformed_request"), (name, value)
    assert app.post("/pay") == (403, "challenge_unknown")
    assert app.post("/pay", {"Account": ""})[0] == 401
    assert app.post("/other")[0] == 404


def test_requests_at_one_time_each_get_their_own_answer(demo, port):
    def visit(spoil: list[str]) -> list[tuple[int, str]]:
        app = App(demo, port)
        return [app.post(*app.attestation()), app.post(*app.payment(*spoil))]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(visit, [[], ["--spoil", "forged"]] * 6))
    assert answers == [[(200, "registered"), (200, "paid")], [(200, "registered"), (403, "bad_signature")]] * 6


def run_section(page: str, heading: str, demo: Served, folder: Path, **variables: str) -> str:
    """Runs the shell blocks under a heading as one script, and returns what they print."""
    section = (ROOT / page).read_text().split(f"# {heading}\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    env = environment(demo.env | variables | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"})
    return subprocess.run(["sh", "-c", script], cwd=folder, env=env, stdout=subprocess.PIPE, timeout=60).stdout.decode()


def test_the_guides_calls_to_a_backend(demo, port, tmp_path):
    # Its phone is the same for both backends, which is what an app that tries again looks like.
    printed = run_section("docs/backends.md", "Call it as the app would", demo, tmp_path, BACKEND=f"127.0.0.1:{port}")
    assert printed.split() == ["registered", "paid", "challenge_unknown"]


def test_the_guides_simulated_phones(demo, tmp_path):
    printed = run_section("docs/simulated-phones.md", "Simulated phones", demo, tmp_path)
    assert printed.split() == ["accepted", "accepted", "counter_replayed", "wrong_environment"]


def test_the_kcat_lines(demo, tmp_path):
    run_section("examples/producers.md", "kcat", demo, tmp_path)
    key = fake("attestation", "--phone", "kcat", env=demo.env)["key_id"].encode()
    verdicts = eventually(
        lambda: [record.value() for record in demo.kafka.consume("attestmill.verdicts") if record.key() == key],
        "verdict",
    )
    assert json.loads(verdicts[0])["outcome"] == "accepted"
    assert verdicts[0].decode() in run_section("examples/producers.md", "kcat", demo, tmp_path).splitlines()


def test_the_table_of_partitions_is_what_librdkafka_and_the_workers_compute(mill):
    rows = re.findall(r"^\| (.*) \|$", (ROOT / "examples/producers.md").read_text().split("| Key ID")[1], re.MULTILINE)
    table = [row.replace("`", "").split(" | ") for row in rows]
    assert len(table) == 6
    for column, count in enumerate([4, 12, 48], start=1):
        expected = {row[0]: int(row[column]) for row in table}
        mill.namespace += "x"
        mill.options[-1] = mill.namespace
        mill.create_topics(count)
        places = mill.kafka.produce(mill.topic("receipts"), [{"key": key} for key in expected])
        assert [partition for partition, _ in places] == list(expected.values())
        mill.run("send", stdin=lines(*({"type": "inspect", "id": "-", "key_id": key} for key in expected)))
        assert {record.key().decode(): record.partition() for record in mill.records("jobs")} == expected


def test_what_cannot_be_built_here_is_at_least_swift():
    subprocess.run(["swiftc", "-parse", ROOT / "examples/vapor/AppAttestMiddleware.swift"], check=True)


def test_an_audit_agrees_with_all_that_the_examples_were_told(demo):
    attestmill("send", "--wait", stdin=attestmill("fake", "jobs", "--phones", 1, env=demo.env).stdout, env=demo.env)

    def audit_with_nothing_pending() -> dict[str, int] | None:
        summary = objects(attestmill("audit", "--json", env=demo.env).stdout)[-1]
        return None if summary["pending"] else summary

    summary = eventually(audit_with_nothing_pending, "verdict for each job")
    assert summary["matched"] == summary["jobs"] > 11
