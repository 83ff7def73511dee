"""`demo`, `bench` and `fake`."""

import fcntl
import json
import os
import pty
import re
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from confluent_kafka.admin import AdminClient
from conftest import EAGER, PROGRAM, attestmill, environment, eventually, free_port, lines, objects
from jobs import base64_of, results
from served import Served, fake


class Scratch:
    """A TMPDIR for one run, by which every process that the run starts can be recognised."""

    def __init__(self, path: Path) -> None:
        self.path, self.env = path, {"TMPDIR": str(path)}
        path.mkdir()

    def processes(self) -> dict[int, list[str]]:
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"TMPDIR={self.path}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    found[int(process.name)] = (process / "cmdline").read_text().split("\0")
            except OSError:
                continue
        return found

    def workers(self) -> list[int]:
        return [pid for pid, words in self.processes().items() if words[1:3] == ["worker", "--store"]]

    def is_clean(self) -> bool:
        return not self.processes() and not list(self.path.iterdir())

    def start(self, *words: object) -> subprocess.Popen[str]:
        """In a process group of its own, as a shell starts it. Returns once it has a worker, and a watchdog for that.

        Its output is a pipe that is full already, so it cannot end before the test reads that.
        """
        ours, theirs = os.pipe()
        os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
        pipes: dict[str, Any] = {"stdout": theirs, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([PROGRAM, *map(str, words)], env=environment(self.env), process_group=0, **pipes)
        os.close(theirs)
        process.stdout = os.fdopen(ours)
        (worker,) = eventually(self.workers, "worker")
        eventually(lambda: any(str(worker) in words for words in self.processes().values()), "watchdog")
        eventually(lambda: list(self.path.glob("*/store")), "store")
        return process


@pytest.fixture
def scratch(tmp_path: Path) -> Iterator[Scratch]:
    scratch = Scratch(tmp_path / "scratch")
    yield scratch
    for pid in scratch.processes():
        os.kill(pid, signal.SIGKILL)


def test_the_demo_shows_each_scene_and_an_audit_whatever_the_users_variables_say(scratch):
    stale = {"BOOTSTRAP_SERVER": f"127.0.0.1:{free_port()}", "NAMESPACE": "mine", "CA": f"{scratch.path}/gone"}
    done = attestmill("demo", env=scratch.env | {f"ATTESTMILL_{name}": value for name, value in stale.items()})
    assert re.search(r"attests a new key +accepted\n", done.stdout)
    for reason in ("counter_replayed", "bad_signature", "untrusted_chain", "wrong_environment", "unknown_app"):
        assert f"rejected  {reason}\n" in done.stdout
    assert re.search(r"a standby took over\.\nAll were accepted\. .* \d+ ms after it", done.stdout)
    assert re.search(r"\b57\b", done.stdout.split("An audit")[1]), (
        "12 jobs, 41 more, and a policy in each of 4 partitions"
    )
    assert "\x1b" not in done.stdout
    assert done.stderr == ""
    assert scratch.is_clean()


@pytest.mark.parametrize("words", [["demo"], ["demo", "--serve"], ["bench", "--jobs", 100]], ids=str)
def test_ctrl_c_leaves_nothing_and_says_nothing(scratch, words):
    process = scratch.start(*words)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=30)[1] == ""
    assert process.returncode == 130 or "--serve" in words
    assert scratch.is_clean()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda number: number.name)
def test_no_way_of_ending_the_demo_leaves_its_worker_or_its_files(scratch, number):
    process = scratch.start("demo", "--serve")
    process.send_signal(number)
    process.communicate(timeout=30)
    eventually(scratch.is_clean, "end of the demo's processes and files")


def test_a_worker_that_dies_ends_the_demo_with_its_last_words(scratch):
    process = scratch.start("demo", "--serve")
    eventually(lambda: "starting" in next(scratch.path.glob("*/worker.log")).read_text(), "log of the worker")
    os.kill(scratch.workers()[0], signal.SIGKILL)
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == 70
    assert "'attestmill worker' ended with signal 9" in errors
    assert "starting" in errors
    assert scratch.is_clean()


def test_the_commands_that_serve_suggests_work_as_printed(tmp_path):
    subprocess.run([Path(__file__).parents[2] / "scripts/install-packages", "curl"], check=True)
    authority = tmp_path / "the team's ca"
    attestmill("fake", "policy", "--ca", authority)
    with Served(tmp_path, "--trust", authority) as demo:
        script = "\n".join(line for line in demo.log.splitlines() if line.startswith("  "))
        done = subprocess.run(["sh", "-c", script], env=environment(), capture_output=True, text=True, check=True)
        verdicts = objects("\n".join(done.stdout.splitlines()[:3]))
        assert results(verdicts) == ["accepted", "accepted", "counter_replayed"]
        assert re.findall(r"^(?:HTTP/1.1|Attest-Reason:) (\w+)", done.stdout, re.MULTILINE) == [
            "200",
            "403",
            "counter_replayed",
        ]
        assert results(objects(done.stdout.splitlines()[-1])) == ["accepted"]
        demo.await_log(f"{verdicts[2]['id']}  assertion  rejected  counter_replayed")

        attestmill("send", stdin=lines({"type": "inspect", "id": "\x1b[2J", "key_id": "A" * 43}), env=demo.env)
        demo.await_log("unknown_key")
        assert "\x1b" not in demo.log
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo.log", authority.name]


@pytest.mark.parametrize("kind", ["assertions", "forged", "malformed"])
def test_bench_reports_rates_that_follow_from_what_it_measured(scratch, kind):
    done = attestmill("bench", "--kind", kind, "--jobs", 301, "--keys", 7, "--partitions", 3, "--json", env=scratch.env)
    result = json.loads(done.stdout)
    assert result.items() >= {"kind": kind, "jobs": 301, "keys": 7, "broker": "embedded"}.items()
    assert result["jobs_per_second"] == pytest.approx(301 / result["seconds"], abs=1)
    assert result["jobs_per_cpu_second"] == pytest.approx(301 / result["cpu_seconds"], abs=1)
    ratio = result["jobs_per_cpu_second"] / result["openssl_verifies_per_cpu_second"]
    assert result["times_openssl"] == pytest.approx(ratio, abs=0.02)
    assert done.stderr == ""
    assert scratch.is_clean()


def test_bench_shows_progress_on_a_terminal_and_loses_nothing_past_what_the_broker_keeps():
    """A thousand attestations are 7 MB, and the embedded broker keeps 5 of a partition."""
    ours, theirs = pty.openpty()
    command = [PROGRAM, "bench", "--kind", "attestations", "--jobs", "1000", "--partitions", "1", "--crypto", "openssl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment({"TERM": "xterm"})) as bench:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # A terminal's way of ending.
            while True:
                shown += os.read(ours, 4096)
        os.close(ours)
        report = bench.communicate()[0].decode()
    assert re.search(rb"Verifying: [\d,]+ of 1,000", shown)
    assert shown.endswith(b"\r\x1b[K")
    assert "1,000 jobs (attestations) of 1,000 keys, all accepted" in report
    assert "Crypto: openssl" in report


def test_bench_leaves_the_users_broker_as_it_was(noida):
    admin = AdminClient(noida.settings)
    noida.create_topic(bystander := f"bystander-{os.getpid()}.jobs", 1)
    words = ["bench", "-b", noida.address, *EAGER, "--jobs", 50, "--partitions", 2, "--json"]
    done = attestmill(*words, env={"ATTESTMILL_NAMESPACE": bystander.removesuffix(".jobs")})
    assert json.loads(done.stdout)["broker"] == "external"
    assert noida.consume(bystander) == []
    eventually(lambda: not [name for name in admin.list_topics(timeout=30).topics if "bench" in name], "deletion")


def test_bench_names_an_absent_broker_and_a_bad_number():
    address = f"127.0.0.1:{free_port()}"
    assert f"no broker at {address}" in attestmill("bench", "-b", address, "--broker-timeout", "1s", status=69).stderr
    assert "from 1 to 400000" in attestmill("bench", "--kind", "attestations", "--jobs", 10**6, status=64).stderr


class Authority:
    def __init__(self, folder: Path, *words: object) -> None:
        self.env, self.policy = {"ATTESTMILL_CA": str(folder / "ca")}, folder / "policy.json"
        self.policy.write_text(attestmill("fake", "policy", *words, env=self.env).stdout)

    def job(self, *words: object) -> dict[str, Any]:
        return fake(*words, env=self.env)

    def verify(self, *jobs: dict[str, Any]) -> list[dict[str, Any]]:
        return objects(attestmill("verify", "--policy", self.policy, stdin=lines(*jobs), status=None).stdout)


@pytest.fixture
def authority(tmp_path: Path) -> Authority:
    return Authority(tmp_path)


@pytest.mark.parametrize(("kind", "count"), [("attestation", 12), ("assertion", 5), ("receipt", 5)])
def test_each_spoil_earns_the_reason_that_the_help_gives(authority, kind, count):
    listed = attestmill("fake", kind, "--help").stdout.split("earns:")[1].split("Options:")[0]
    spoils = re.findall(r"([a-z-]+)\s+\((\w+)\)", listed)
    assert len(spoils) == count
    for spoil, reason in spoils:
        enrolment = [] if kind == "attestation" else [authority.job("attestation", "--phone", spoil)]
        verdict = authority.verify(*enrolment, authority.job(kind, "--phone", spoil, "--spoil", spoil))[-1]
        assert reason in verdict.get("flags", [verdict.get("reason")]), spoil


def test_each_phone_keeps_its_key_and_its_counter_between_runs(authority):
    jobs = [authority.job("attestation", "--phone", name) for name in ("../zoë", "other")]
    for words in ([], ["--spoil", "forged"], ["--counter", 9], ["--counter", 4], []):
        jobs.append(authority.job("assertion", "--phone", "../zoë", *words))
    jobs += [authority.job("receipt", "--phone", "other", "--risk-metric", 40)]
    jobs += [authority.job("assertion", "--phone", "other")]
    verdicts = authority.verify(*jobs)
    assert [verdict.get("reason", verdict.get("counter")) for verdict in verdicts] == [
        *(0, 0, 1, "bad_signature", 9, "counter_stale", 10, None, 1)
    ]
    assert verdicts[-1]["risk_metric"] == 40
    assert len({job["id"] for job in jobs}) == len(jobs)


def test_a_phone_signs_what_it_is_given_for_the_app_that_it_is_given(tmp_path):
    app = ["--app-id", "FGHIJ67890.org.shop"]
    authority, challenge = Authority(tmp_path, *app, "--environment", "development"), bytes(range(16))
    (body := tmp_path / "body").write_bytes(b"\xef\xbb\xbf\xff\r\n" + challenge)
    signing = [*app, "--subject", 'a "b"', "--challenge", base64_of(challenge)]
    jobs = [
        authority.job("attestation", *signing, "--environment", "development"),
        authority.job("assertion", *signing, "--client-data", json.dumps({"challenge": challenge.hex()})),
        authority.job("assertion", *signing, "--client-data-file", body),
    ]
    assert jobs[2]["client_data"] == base64_of(body.read_bytes())
    expected = {"outcome": "accepted", "app_id": app[1], "environment": "development", "subject": 'a "b"'}
    assert [verdict.items() >= expected.items() for verdict in authority.verify(*jobs)] == [True] * 3


def test_many_jobs_are_valid_new_on_each_run_and_trusted_by_no_other_policy(authority, tmp_path):
    words = ["fake", "jobs", "--phones", 3, "--assertions", 2]
    jobs = objects("".join(attestmill(*words, env=authority.env).stdout for _ in range(2)))
    assert results(authority.verify(*jobs)) == ["accepted"] * 18
    (tmp_path / "other").mkdir()
    assert results(Authority(tmp_path / "other").verify(jobs[0])) == ["untrusted_chain"]


def test_tests_that_start_side_by_side_get_one_private_ca(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        policies = set(pool.map(lambda _: attestmill("fake", "policy", "--ca", tmp_path / "ca").stdout, range(8)))
    assert len(policies) == 1
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "ca").iterdir()] == [0o600]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["fake", "assertion", "--ca", "{missing}"], 66, "make one with 'attestmill fake policy"),
        (["demo", "--trust", "{missing}"], 66, "holds no test CA"),
        (["fake", "policy", "--ca", "{missing}", "--app-id", "app"], 64, "an App ID prefix"),
        (["fake", "assertion", "--spoil", "expired"], 64, "forged"),
        (["fake", "assertion", "--challenge", "no base64"], 64, "takes base64"),
        (["fake", "assertion", "--client-data", "a", "--client-data-file", "b"], 64, "not both"),
        (["fake", "assertion", "--client-data-file", "{missing}"], 66, "missing"),
    ],
)
def test_a_mistake_is_named_and_makes_nothing(authority, tmp_path, words, status, cause):
    before = sorted(tmp_path.rglob("*"))
    words = [word.format(missing=tmp_path / "missing") for word in words]
    assert cause in attestmill(*words, env=authority.env, status=status).stderr
    assert sorted(tmp_path.rglob("*")) == before
