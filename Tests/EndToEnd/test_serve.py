"""`attestmill serve`: its routes, its limits, and how it meets outages and signals."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml
from conftest import APP_ID, Kafka, Mill, MockKafka, attestmill, eventually
from front import BEARER, SECRET, TOKEN, Answer, Front, answer_on, head
from jobs import Phone, job
from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

SCHEMAS = Path(__file__).parents[2] / "schemas"
OPENAPI = yaml.safe_load((SCHEMAS / "openapi.yaml").read_text())
PROMPT_FETCHES = ("-X", "fetch.wait.max.ms=10")
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture(scope="module")
def pool(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Mill]:
    address = os.environ.get("TEST_KAFKA_BOOTSTRAP")
    with contextlib.ExitStack() as stack:
        kafka = Kafka(address) if address else stack.enter_context(contextlib.closing(MockKafka()))
        mill = stack.enter_context(contextlib.closing(Mill(kafka, tmp_path_factory.mktemp("pool"))))
        mill.init(allow_import=True)
        mill.worker(*PROMPT_FETCHES)
        mill.await_verdicts()
        yield mill


@pytest.fixture(scope="module")
def front(pool: Mill) -> Front:
    return Front(pool, *PROMPT_FETCHES).await_ready()


def send(front: Front, job: dict[str, object], **headers: str) -> Answer:
    return front.ask("POST", "/v1/jobs", BEARER | headers, json.dumps(job).encode())


def waiting(front: Front, job: dict[str, object]) -> socket.socket:
    body = json.dumps(job).encode()
    return front.connect(head("POST", "/v1/jobs", BEARER, f"Content-Length: {len(body)}") + body)


@pytest.fixture
def phone(front: Front) -> Phone:
    phone = Phone()
    assert send(front, phone.imported()).status == 200
    return phone


def test_a_signed_request_passes_once_and_only_as_it_was_signed(front, phone, pool):
    target, body = "/a/../b%2F?c=%20+", b"five"
    proof = front.sign(phone, 1, "PUT", target, body) | {"traceparent": TRACE}
    for method, path, sent in [("POST", target, body), ("PUT", "/b/?c=++", body), ("PUT", target, b"nine")]:
        assert front.ask(method, f"/attest/check{path}", proof, sent).result == "bad_signature"
    answer = front.ask("PUT", f"/attest/check{target}", proof, iter([b"fi", b"ve"]))
    assert (answer.status, answer.headers["Attest-App"]) == (200, APP_ID)
    assert f":{answer.headers['Attest-Digest']}:" in proof["Content-Digest"]
    assert front.ask("PUT", f"/attest/check{target}", proof, body).result == "counter_replayed"

    (record,) = [one for one in pool.records("jobs") if f'"{answer.headers["Attest-Job"]}"'.encode() in one.value()]
    assert dict(record.headers())["traceparent"] == TRACE.encode()


def test_no_target_leads_from_a_check_to_another_routes_200(front, phone):
    for target in ("/../challenge", "/%2e%2e/challenge", "?/../challenge"):
        assert front.ask("POST", f"/attest/check{target}", front.sign(phone, 1, "POST", "/")).status == 403
    assert front.ask("POST", "/attest/checks", front.sign(phone, 1, "POST", "/")).status == 404


def test_a_repeated_header_or_an_unclear_length_is_refused_and_uses_up_nothing(front, phone):
    proof = front.sign(phone, 1, "GET", "/") | {"X-Forwarded-Method": "GET", "X-Forwarded-Uri": "/"}
    repeats = [[f"{name.lower()}: {value}"] for name, value in proof.items() if name != "Content-Digest"]
    lengths = [["Content-Length: 0"] * 2, ["Content-Length: 0", "Transfer-Encoding: chunked"], ["Content-Length : 5"]]
    for more in [*repeats, *lengths, ["Transfer-Encoding: gzip"]]:
        with front.connect(head("GET", "/attest/check", proof, *more)) as connection:
            assert answer_on(connection).result == "malformed_request", more
    with front.connect(head("POST", "/v1/jobs", BEARER, f"Authorization: Bearer {TOKEN}")) as connection:
        assert answer_on(connection).status == 401
    assert front.ask("GET", "/attest/check", proof).status == 200


def test_a_body_passes_at_its_limit_and_not_a_byte_beyond(front, phone):
    body = bytes(16 << 20)
    proof = front.sign(phone, 1, "POST", "/", body + b"!")
    assert front.ask("POST", "/attest/check/", proof, body + b"!").result == "body_too_large"
    assert front.ask("POST", "/attest/check/", proof, iter([body, b"!"])).result == "body_too_large"
    with front.connect(head("POST", "/attest/check/", proof, f"Content-Length: {1 << 40}")) as connection:
        assert answer_on(connection).result == "body_too_large"
    assert front.ask("POST", "/attest/check/", front.sign(phone, 1, "POST", "/", body), body).status == 200

    padded = json.dumps(phone.job("inspect")).encode().ljust(256 << 10)
    assert [front.ask("POST", "/v1/jobs", BEARER, sent).status for sent in (padded, padded + b" ")] == [200, 413]
    assert front.ask("GET", "/attest/check/", {"Padding": "a" * 100_000}).status == 431


def test_a_secret_is_rotated_by_adding_it_last_and_then_moving_it_first(pool, front, phone):
    new = "new-" + SECRET
    both, only_new = Front(pool, secrets=(new, SECRET)).await_ready(), Front(pool, secrets=(new,)).await_ready()
    assert only_new.ask("GET", "/attest/check/", front.sign(phone, 1, "GET", "/")).result == "challenge_unknown"
    assert both.ask("GET", "/attest/check/", front.sign(phone, 1, "GET", "/")).status == 200
    assert only_new.ask("GET", "/attest/check/", both.sign(phone, 2, "GET", "/")).status == 200
    for stopped in (both, only_new):
        stopped.stop()
        assert "0123456789abcdef" not in stopped.daemon.log


def test_slow_clients_crowd_out_only_each_other(pool, phone):
    front = Front(pool, *PROMPT_FETCHES, files_max=512).await_ready()
    slow = [front.connect(b"GET /attest/check/ HTTP/1.1\r\nHost: a\r\n") for _ in range(600)]
    assert send(front, phone.job("inspect")).status == 200
    assert slow[0].recv(1) == b""
    # Nothing takes the place of the newest, so only its time can have run out.
    assert slow[-1].recv(1) == b""
    assert front.metric("http_slow_requests_total") > 0
    for connection in slow:
        connection.close()
    front.stop()


def test_beyond_the_most_that_may_wait_the_answer_is_503_and_on_sigterm_the_rest_get_their_verdicts(mill):
    mill.init()
    front = Front(mill, *PROMPT_FETCHES, files_max=512).await_ready()
    most = int(front.metric("http_waiting_requests_max"))
    connections = [waiting(front, job("revoke", number)) for number in range(most)]
    eventually(lambda: front.metric("http_waiting_requests") == most, "waiting requests")
    turned_away = send(front, job("revoke", most))
    assert (turned_away.status, turned_away.body) == (503, b"too many requests are waiting\n")

    front.daemon.process.send_signal(signal.SIGTERM)
    front.await_unready("stopping")
    mill.worker(*PROMPT_FETCHES)
    for number, connection in enumerate(connections):
        with connection:
            assert json.loads(answer_on(connection).body)["id"] == f"revoke-{number}"
    assert front.daemon.process.wait(60) == 0


def test_it_starts_without_a_broker_and_rides_out_an_outage(mock_kafka, mill):
    mill.init()
    mill.worker(*PROMPT_FETCHES)
    mill.await_verdicts()
    mock_kafka.go_down()
    front = Front(mill, "--timeout", "1s", *PROMPT_FETCHES)
    for number in range(2):
        front.await_unready("no broker")
        late = send(front, job("revoke", number))
        assert (late.status, late.headers["Retry-After"], front.get("/livez")[0]) == (503, "1", 200)
        mock_kafka.come_up()
        front.await_ready()
        eventually(lambda: send(front, job("inspect", 9)).status == 403, "verdict")
        mock_kafka.go_down()
    assert front.metric("http_requests_total", route="/v1/jobs", status=403) == 2


def test_what_it_cannot_start_with_is_named_and_no_secret_is(mill, tmp_path):
    def refusal(status: int, *words: object) -> str:
        return mill.run("serve", "--listen", "127.0.0.1:0", *words, status=status).stderr

    secrets = tmp_path / "secrets"
    secrets.write_text(f"{SECRET}\n\nhunter2\n")
    assert "under 32 characters at line 3" in (message := refusal(78, "--token-file", secrets))
    assert "hunter2" not in message
    secrets.write_text("\n")
    assert "has no secret" in refusal(78, "--challenge-key", secrets)
    assert "cannot read" in refusal(66, "--token-file", tmp_path / "missing")
    assert "needs --challenge-key" in refusal(64, "--subject-header", "X-User")
    assert "--timeout takes 1ms to 1h" in refusal(64, "--timeout", "0s")
    mill.create_topics(but=("replies",))
    assert f"no topic {mill.topic('replies')}" in refusal(78)
    assert "--listen" in attestmill("serve", status=64).stderr


def test_real_answers_fit_the_openapi_document(front, phone):
    registry = Registry().with_resources(
        (path.name, DRAFT7.create_resource(json.loads(path.read_text()))) for path in SCHEMAS.glob("*.json")
    )
    proof = front.sign(phone, 1, "GET", "/") | {"X-Forwarded-Method": "GET", "X-Forwarded-Uri": "/"}
    answers = {
        ("/v1/jobs", 200): send(front, phone.job("inspect")),
        ("/v1/jobs", 202): send(front, phone.job("inspect"), Prefer="wait=1, respond-async"),
        ("/v1/jobs", 400): send(front, {"type": "policy"}),
        ("/v1/jobs", 401): front.ask("POST", "/v1/jobs"),
        ("/v1/jobs", 403): send(front, job("inspect", 1)),
        ("/v1/jobs", 422): front.ask("POST", "/v1/jobs", BEARER),
        ("/attest/challenge", 200): front.ask("POST", "/attest/challenge", proof),
        ("/attest/register", 403): front.ask("POST", "/attest/register", proof, b"junk"),
        ("/attest/check", 200): front.ask("POST", "/attest/check", proof),
        ("/attest/check", 403): front.ask("POST", "/attest/check", proof),
    }
    for (path, status), answer in answers.items():
        assert answer.status == status, path
        declared = OPENAPI["paths"][path]["post"]["responses"][str(status)]
        declared = OPENAPI["components"]["responses"].get(declared.get("$ref", "").rpartition("/")[2], declared)
        parts = [(header["schema"], answer.headers[name]) for name, header in declared.get("headers", {}).items()]
        if answer.body:
            kind = answer.headers.get_content_type()
            value = json.loads(answer.body) if kind == "application/json" else answer.body.decode()
            parts.append((declared["content"][kind]["schema"], value))
        for schema, value in parts:
            Draft7Validator(schema | {"components": OPENAPI["components"]}, registry=registry).validate(value)


def test_schemathesis_gets_only_the_documented_answers(front, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", SCHEMAS / "openapi.yaml"]
    command += ["--url", f"http://127.0.0.1:{front.listening}", "--header", f"Authorization: Bearer {TOKEN}"]
    command += ["--checks", f"{checks},response_schema_conformance", "--phases", "fuzzing"]
    command += ["--max-examples", "10", "--seed", "1", "--suppress-health-check", "all"]
    before = front.metric("http_requests_total")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert front.metric("http_requests_total") > before + 30
