"""`attestmill audit` and `attestmill archive`, on the history of a real worker."""

import contextlib
import hashlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path
from typing import Any

import pytest
from conftest import APP_ID, PROGRAM, Mill, MockKafka, attestmill, environment, eventually, objects

SAMPLES = Path(__file__).parents[1] / "Samples"
COUNTS = ("jobs", "matched", "differing", "missing", "extra", "pending", "unverifiable")


def counts(printed: str) -> dict[str, int]:
    totals = objects(printed)[-1]
    return {name: totals[name] for name in COUNTS if totals[name]}


def begin(mill: Mill, partitions: int) -> list[dict[str, Any]]:
    """Puts a policy in force, and returns the jobs of twelve phones: an attestation and six assertions each."""
    ca, policy = mill.folder / "ca", mill.folder / "policy.json"
    policy.write_text(attestmill("fake", "policy", "--ca", ca).stdout)
    mill.create_topics(partitions)
    mill.run("init", "--policy", policy)
    return objects(attestmill("fake", "jobs", "--ca", ca, "--phones", 12, "--assertions", 6).stdout)


def send_bulk(mill: Mill, count: int) -> None:
    """Jobs of 200 KB. The mock keeps 5 MiB of a partition, so 27 of them push out all that came before."""
    for _ in range(count):
        mill.kafka.produce(mill.topic("jobs"), [{"partition": 0, "value": os.urandom(100_000).hex()}])


def test_the_first_half_is_deleted(mock_kafka: MockKafka, tmp_path: Path):
    with contextlib.closing(Mill(mock_kafka, tmp_path)) as mill:
        jobs, snapshot, archive = begin(mill, 1), tmp_path / "snapshot", tmp_path / "archive"
        first, second = jobs[0::7] + jobs[1::7] + jobs[2::7], [job for start in range(3, 7) for job in jobs[start::7]]
        mill.worker()
        mill.send(*first)
        send_bulk(mill, 20)
        mill.send({"type": "inspect", "id": "last", "key_id": jobs[0]["key_id"]})
        half = len(first) + 22
        assert counts(mill.run("audit", "--json", "--write-snapshot", snapshot).stdout) == {
            "jobs": half,
            "matched": half,
        }
        mill.run("archive", archive)

        send_bulk(mill, 10)
        assert mill.records("jobs")[0].offset() > len(first)
        verdicts = mill.send(*second, first[-1] | {"id": "replayed"})
        assert [verdict["outcome"] for verdict in verdicts] == ["accepted"] * len(second) + ["rejected"]
        rest, everything = len(second) + 11, half + len(second) + 11

        assert counts(mill.run("audit", "--json", status=1).stdout).keys() == {"jobs", "unverifiable"}
        from_snapshot = mill.run("audit", "--json", "--from-snapshot", snapshot, "--write-snapshot", snapshot).stdout
        assert counts(from_snapshot) == {"jobs": rest, "matched": rest}
        joined = mill.run("audit", "--json", "--from-archive", archive, "--and-broker").stdout
        assert objects(mill.run("archive", "--json", archive).stdout)[0]["jobs"] == rest
        mock_kafka.go_down()
        from_archive = attestmill("audit", "--json", "--from-archive", archive).stdout
        assert counts(joined) == counts(from_archive) == {"jobs": everything, "matched": everything}
        assert len({objects(printed)[-1]["jobs_digest"] for printed in (from_snapshot, joined, from_archive)}) == 1


def test_beside_a_live_worker_and_then_a_forger(mill: Mill):
    jobs, snapshot, archive = begin(mill, 3), mill.folder / "snapshot", mill.folder / "archive"
    mill.worker()
    mill.send(jobs[0])
    mill.await_verdicts()
    sending = {"stdin": "".join(json.dumps(job) + "\n" for job in jobs[1:])}
    sender = threading.Thread(target=mill.run, args=("send", "--wait", "--rate", 20), kwargs=sending)
    sender.start()
    matched = counts(mill.run("audit", "--json", "--write-snapshot", snapshot).stdout)["matched"]
    onward, is_last = ["--json", "--from-snapshot", snapshot, "--write-snapshot", snapshot], False
    while not is_last:
        is_last = not sender.is_alive()
        mill.run("archive", archive)
        attestmill("audit", "--from-archive", archive)
        matched += counts(mill.run("audit", *onward).stdout).get("matched", 0)
    assert matched == len(jobs) + 3

    true = next(record for record in mill.records("verdicts") if json.loads(record.value())["id"] == jobs[2]["id"])
    forged = json.loads(true.value()) | {"subject": "mallory"}
    mill.kafka.produce(mill.topic("verdicts"), [{"partition": true.partition(), "value": json.dumps(forged, indent=1)}])
    before = (snapshot / "snapshot.json").read_bytes()
    for options in (["--json"], onward, ["--json", "--key", jobs[2]["key_id"]]):
        (finding,) = [line for line in objects(mill.run("audit", *options, status=1).stdout) if "finding" in line]
        assert (finding["finding"], finding["recorded"]) == ("differing", forged)
        assert finding["replayed"] == json.loads(true.value())
    assert (snapshot / "snapshot.json").read_bytes() == before
    mill.run("audit", "--partition", (true.partition() + 1) % 3)


def test_a_skipped_policy_is_stepped_over_and_owned_up_to(mill: Mill):
    jobs, archive = begin(mill, 1)[:3], mill.folder / "archive"
    text = json.dumps({"revision": 2, "rules": 99, "apps": []})
    future = {"type": "policy", "id": "future", "policy": text, "partitions": 1}
    mill.kafka.produce(mill.topic("jobs"), [{"partition": 0, "value": json.dumps(future)}])
    mill.run("skip", "--partition", 0, "--from", 1, "--yes")
    mill.worker()
    mill.send(*jobs)
    mill.run("archive", archive)
    for source in ([], ["--from-archive", archive]):
        printed = mill.run("audit", "--json", *source, status=1).stdout
        assert counts(printed) == {"jobs": 5, "matched": 4, "unverifiable": 1}
        assert "An operator skipped offset 1" in objects(printed)[-1]["notes"][0]


def test_what_if_sums_up_and_the_report_is_one_file(tmp_path: Path):
    policy, report = tmp_path / "policy.json", tmp_path / "report.html"
    policy.write_text(json.dumps({"revision": 1, "apps": [{"app_id": APP_ID}], "allow_import": True}))
    options = ["--json", "--from-archive", SAMPLES / "archive-1", "--policy", policy, "--report", report]
    changes = objects(attestmill("audit", *options, status=1).stdout)[-1]["changes"]
    assert {"untrusted_chain", "counter_stale"} <= {change.get("reason") for change in changes["by_reason"]}
    assert APP_ID in {change["app_id"] for change in changes["by_app"]}
    assert "Changes by bundle version" in report.read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["policy.json", "report.html"]


def test_a_policy_in_the_environment_does_not_turn_an_audit_into_a_what_if(tmp_path: Path):
    policy, words = tmp_path / "policy.json", ["audit", "--json", "--from-archive", SAMPLES / "archive-1"]
    policy.write_text(json.dumps({"revision": 1, "apps": []}))
    assert counts(attestmill(*words, env={"ATTESTMILL_POLICY": str(policy)}).stdout) == counts(
        attestmill(*words).stdout
    )
    assert "Each option but --policy" in attestmill("audit", "--help").stdout


def test_an_index_is_as_the_docs_say_and_survives_an_editor(tmp_path: Path):
    archive = Path(shutil.copytree(SAMPLES / "archive-1", tmp_path / "archive"))
    index = json.loads((archive / "archive.json").read_text())
    covered = json.dumps({name: value for name, value in index.items() if name != "digest"}, separators=(",", ":"))
    assert hashlib.sha256(covered.encode()).hexdigest() == index["digest"]
    last = (archive / "partition-0000/jobs-00000002.segment").read_bytes()
    assert hashlib.sha256(last[:-32]).hexdigest() == last[-32:].hex() == index["partitions"][0]["jobs"]["head"]

    (archive / "archive.json").write_text(json.dumps(index, indent=2, sort_keys=True), "utf-8-sig", newline="\r\n")
    printed = attestmill("audit", "--json", "--from-archive", archive).stdout
    assert objects(printed)[-1]["archive_digest"] == index["digest"]
    (archive / "partition-0001/verdicts-00000002.segment").unlink()
    said = attestmill("audit", "--from-archive", archive, status=65).stderr
    assert "partition-0001/verdicts-00000002.segment is missing" in said


def test_a_terminal_sees_progress_and_a_kill_leaves_no_store(mock_kafka: MockKafka, tmp_path: Path):
    with contextlib.closing(Mill(mock_kafka, tmp_path)) as mill:
        mill.init(partitions=8)
        mock_kafka.control("broker_set_rtt", 1, 300)
        scratch, (ours, theirs) = tmp_path / "scratch", pty.openpty()
        scratch.mkdir()
        variables = environment({"TMPDIR": str(scratch), "TERM": "xterm"})
        audit = subprocess.Popen([PROGRAM, "audit", "--threads=1", *mill.options], stderr=theirs, env=variables)
        os.close(theirs)
        shown = b""
        while not re.search(rb"[1-7] of 8 jobs", shown):
            shown += os.read(ours, 4096)

        def freeze_with_an_open_store() -> bool:
            """A store has a name only while it is being opened, so that moment is passed over."""
            audit.send_signal(signal.SIGSTOP)
            os.waitpid(audit.pid, os.WUNTRACED)
            if f"{scratch}/attestmill-" in Path(f"/proc/{audit.pid}/maps").read_text() and not any(scratch.iterdir()):
                return True
            audit.send_signal(signal.SIGCONT)
            return False

        eventually(freeze_with_an_open_store, "open store with no files")
        audit.kill()
        audit.wait()
        os.close(ours)
        assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--since", "03/01/2026"], 64, "a date such as 2026-03-01"),
        (["--since", "2026-03-02", "--until", "2026-03-01"], 64, "is not before"),
        (["--key", "abc"], 64, "32 bytes"),
        (["--partition", "2"], 64, "from 0 to 1"),
        (["--partition", "0", "--write-snapshot", "s"], 64, "cannot go with --partition"),
        (["--report", "/no/such/folder/audit.html"], 66, "cannot write /no/such/folder/audit.html"),
        (["--from-snapshot", SAMPLES / "archive-1"], 66, "is not a snapshot"),
        (["--namespace", "other"], 78, "is of namespace attestmill"),
    ],
)
def test_a_mistake_is_named(options: list[object], status: int, cause: str):
    assert cause in attestmill("audit", "--from-archive", SAMPLES / "archive-1", *options, status=status).stderr
