"""Signed archives and evidence, on the history of a real worker, and under two checkers that share no code with it."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from conftest import Mill, MockKafka, attestmill, objects
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from jobs import Phone

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "Tests/Samples"
Json = dict[str, Any]


def key_file(path: Path, key: Any = None) -> Path:
    key = key or ed25519.Ed25519PrivateKey.generate()
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return path


@dataclass
class Signed:
    mill: Mill
    archive: Path
    key: Path
    verifier: str
    earlier: Path
    attested: list[Json]

    def evidence(self, *choice: object) -> Json:
        return json.loads(attestmill("evidence", "make", "--from-archive", self.archive, *choice).stdout)

    def saved(self, evidence: Json) -> Path:
        (path := self.mill.folder / "evidence.json").write_text(json.dumps(evidence))
        return path

    def audit(self, *options: object, status: int = 0) -> list[Json]:
        return objects(attestmill("audit", "--json", "--from-archive", self.archive, *options, status=status).stdout)


@pytest.fixture(scope="module")
def signed(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Signed]:
    """Archived unsigned, and then signed twice. Ann's key is imported; "paid" is her request before it is revoked."""
    folder = tmp_path_factory.mktemp("signed")
    with contextlib.closing(MockKafka()) as kafka, contextlib.closing(Mill(kafka, folder)) as mill:
        archive, key, ann = folder / "archive", key_file(folder / "signer.pem"), Phone()
        policy = json.loads(attestmill("fake", "policy", "--ca", folder / "ca").stdout)
        mill.init(2, **policy | {"allow_import": True})
        mill.worker()
        attested = objects(attestmill("fake", "jobs", "--ca", folder / "ca", "--phones", 8, "--assertions", 40).stdout)
        mill.send(*attested, ann.imported() | {"subject": "ann"})
        mill.await_verdicts()
        mill.run("archive", archive)
        verifier = json.loads(mill.run("archive", "--json", archive, "--sign", key).stdout)["verifier_key"]
        earlier = Path(shutil.copy(archive / "checkpoint", folder / "earlier"))
        backdated = ann.assertion(1) | {"subject": "ann", "received_at": "2021-01-01T00:00:00Z"}
        mill.send(backdated, ann.assertion(2) | {"subject": "ann", "id": "paid"}, ann.job("revoke"))
        for _ in range(2):
            mill.send(Phone().job("inspect", id="shared"))
        assert verifier in mill.run("archive", archive, "--sign", key).stdout
        yield Signed(mill, archive, key, verifier, earlier, attested)


def spoiled(evidence: Json) -> Iterator[Json]:
    first, *rest = evidence["records"]
    longer = base64.b64encode(base64.b64decode(first["value"]) + b" ").decode()
    for change in ({"value": longer}, {"index": first["index"] ^ 1}, {"path": first["path"][1:]}, {"timestamp": 1}):
        yield evidence | {"records": [first | change, *rest]}
    yield evidence | {"checkpoint": evidence["checkpoint"].replace("\n", "\n1", 1)}


def test_the_python_checker_agrees(signed: Signed):
    def check(evidence: Json, *more: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, ROOT / "examples/evidence/check.py", signed.saved(evidence), signed.verifier, *more]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    for request in ("paid", signed.attested[5]["id"]):
        done = check(signed.evidence("--id", request))
        assert done.returncode == 0 and f"signed the request '{request}'" in done.stdout, done.stderr
        assert "outcome is 'accepted'" in done.stdout
    evidence = signed.evidence("--id", "paid")
    for done in [check(evidence, "another"), *map(check, spoiled(evidence))]:
        assert done.returncode == 1 and done.stderr.startswith("FAILED"), done.stderr


def test_the_python_checker_refuses_a_request_that_the_phone_did_not_sign(mill: Mill):
    phone, archive, file = Phone(), mill.folder / "archive", mill.folder / "evidence.json"
    mill.init(1, allow_import=True)
    mill.worker()
    mill.send(phone.imported(), phone.assertion(1) | {"id": "forged", "challenge": "A" * 24})
    done = mill.run("archive", "--json", archive, "--sign", key_file(mill.folder / "key"), "--origin", "example.com/a")
    verifier = json.loads(done.stdout)["verifier_key"]
    file.write_text(attestmill("evidence", "make", "--from-archive", archive, "--id", "forged").stdout)
    assert "was rejected (bad_signature)" in attestmill("evidence", "check", file, "--signer", verifier).stdout
    command = [sys.executable, ROOT / "examples/evidence/check.py", file, verifier]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=False).stderr == "FAILED: a signature is false\n"
    )


def test_go_sumdb_agrees(signed: Signed, tmp_path: Path):
    """Debian keeps Go's libraries in a GOPATH, so nothing is downloaded."""
    program = tmp_path / "sumdb"
    variables = os.environ | {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "GOCACHE": str(tmp_path / "cache")}
    subprocess.run(["go", "build", "-o", program, ROOT / "Tests/EndToEnd/sumdb/main.go"], env=variables, check=True)

    def check(evidence: Json) -> subprocess.CompletedProcess[str]:
        command = [program, signed.saved(evidence), signed.verifier]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    size = len(signed.mill.records("jobs")) + len(signed.mill.records("verdicts"))
    for key_id in {job["key_id"] for job in signed.attested}:
        assert check(signed.evidence("--key", key_id)).stdout == f"{2 * 42} of {size}\n"
    assert {check(evidence).returncode for evidence in spoiled(signed.evidence("--id", "paid"))} == {1}


def test_a_sample_is_answered(signed: Signed, tmp_path: Path):
    evidence, report = signed.evidence("--id", "paid"), tmp_path / "report.html"
    check = ["evidence", "check", "--signer", signed.verifier + "\r\n", "--report", report]
    printed = attestmill(*check, signed.saved(evidence)).stdout
    assert "'paid', was accepted" in printed and "no job was left out" in printed and "revoke " not in printed
    assert "<b>Passed</b>" in report.read_text() and "<td>paid</td>" in report.read_text()
    *timeline, totals = objects(attestmill(*check, "--json", signed.saved(evidence)).stdout)
    assert [line["type"] for line in timeline] == ["policy", "import", "assertion", "assertion"]
    assert (totals["accepted"], totals["imported"], totals["test_root"], totals["skewed"]) == (2, 2, 0, 1)
    for wrong in spoiled(evidence):
        attestmill(*check, signed.saved(wrong), status=1)
        assert "<b>Failed</b>" in report.read_text() and "paid" not in report.read_text()
    assert "later release" in attestmill(*check, signed.saved(evidence | {"format": 2}), status=65).stderr


def test_a_choice_that_names_no_single_key_is_refused(signed: Signed):
    make = ["evidence", "make", "--from-archive", signed.archive]
    assert "2 keys" in attestmill(*make, "--id", "shared", status=65).stderr
    attestmill(*make, "--id", "nothing", status=65)
    attestmill(*make, "--key", "00" * 32, status=65)
    attestmill(*make, status=64)
    assert "not signed" in attestmill(*make[:3], SAMPLES / "archive-1", "--id", "x", status=65).stderr


def test_an_audit_checks_the_signer_and_the_earlier_checkpoint(signed: Signed, tmp_path: Path):
    mailed = tmp_path / "mailed"
    mailed.write_bytes(b"\xef\xbb\xbf" + signed.earlier.read_bytes().replace(b"\n", b" \r\n").strip())
    signature = signed.audit("--signer", signed.verifier, "--extends", mailed)[-1]["signature"]
    assert signature["tree_size"] - signature["extends"] == 10
    mailed.write_bytes(signed.earlier.read_bytes().replace(b"\n", b"\n1", 1))
    failed = signed.audit("--signer", signed.verifier, "--extends", mailed, status=1)[-1]
    assert "earlier checkpoint is not signed" in failed["signature"]["fault"]
    attestmill("audit", "--from-archive", SAMPLES / "archive-1", "--signer", signed.verifier, status=1)
    signed.audit("--extends", signed.earlier, status=64)
    signed.audit("--signer", signed.verifier[:-2] + "A", status=64)


def test_an_audit_chooses_by_id_and_subject(signed: Signed):
    assert [line.get("id") for line in signed.audit("--id", "paid")] == ["paid", None]
    printed = attestmill("audit", "--from-archive", signed.archive, "--id", "shared").stdout.splitlines()
    assert printed[0].startswith("KEY") and len({line.split("…")[0] for line in printed[1:3]}) == 2
    *timeline, totals = signed.audit("--subject", "ann")
    assert [line["type"] for line in timeline] == ["import", "assertion", "assertion", "revoke"]
    assert (totals["matched"], totals["skewed"]) == (4, 1)
    assert signed.audit("--id", "nothing", status=1)[-1]["result"] == "incomplete"
    assert [line.get("finding") for line in signed.audit("--max-skew", "30d", status=1)] == ["skewed", None]


def test_a_signed_archive_grows_only_under_its_key(signed: Signed, tmp_path: Path):
    mill, archive = signed.mill, shutil.copytree(signed.archive, tmp_path / "archive")
    before = {path: path.read_bytes() for path in archive.rglob("*") if path.is_file()}
    assert "--sign" in mill.run("archive", archive, status=78).stderr
    mill.run("archive", archive, "--sign", key_file(tmp_path / "other"), status=78)
    mill.run("archive", archive, "--sign", signed.key, "--origin", "example.com/other", status=78)
    mill.run("archive", archive, "--sign", signed.key, "--origin", "two words", status=64)
    p256 = key_file(tmp_path / "p256", ec.generate_private_key(ec.SECP256R1()))
    assert "Ed25519" in mill.run("archive", archive, "--sign", p256, status=78).stderr
    assert before == {path: path.read_bytes() for path in archive.rglob("*") if path.is_file()}


def test_signing_is_killed_and_run_again(signed: Signed, tmp_path: Path):
    mill, archive = signed.mill, tmp_path / "archive"
    for sign in ("tree.draft", "partition-0000/jobs-00000001.segment", "partition-0001/verdicts-00000001.segment"):
        run = mill.start("archive", archive, "--sign", signed.key, "--threads", 1)
        deadline = time.monotonic() + 60
        while not (archive / sign).exists():
            assert time.monotonic() < deadline, run.log
            time.sleep(0.001)
        run.kill()
    mill.run("archive", archive, "--sign", signed.key)
    totals = objects(attestmill("audit", "--json", "--from-archive", archive, "--signer", signed.verifier).stdout)[-1]
    assert totals["signature"]["tree_size"] == 2 * totals["matched"] == 2 * len(mill.records("jobs"))
