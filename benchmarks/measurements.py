"""The measurements of docs/performance.md. Each returns plain data, and each figure is the median of some rounds."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "Tests/EndToEnd"))

import peer
from conftest import PROGRAM, Daemon, Mill, MockKafka, attestmill, objects
from workers import Worker

Json = dict[str, Any]

DRIVER = str(Path(PROGRAM).with_name("mill-benchmarks"))
CURVES = {"assertions": "ecdsap256", "forged": "ecdsap256", "malformed": "ecdsap256", "attestations": "ecdsap384"}
# Enough for a few seconds of each.
JOBS = {
    ("assertions", "auto"): 300_000,
    ("assertions", "openssl"): 60_000,
    ("attestations", "auto"): 20_000,
    ("attestations", "openssl"): 6_000,
    ("forged", "auto"): 60_000,
    ("malformed", "auto"): 100_000,
}
# A produce does not wake the mock's waiting fetches, as it does a real broker's.
PROMPT_FETCHES = ["-X", "fetch.wait.max.ms=5"]
# Two intervals between checkpoints.
LATENCY_SECONDS = 10
LATENCY_PHONES = 10_000
IDLE_SECONDS = 20


def drive(*words: object) -> list[Json]:
    printed = subprocess.run([DRIVER, *map(str, words)], stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def median(rounds: list[Json]) -> Json:
    return {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}


def openssl_rate(curve: str) -> float:
    command = ["openssl", "speed", "-mr", "-seconds", "1", curve]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(next(line for line in printed.splitlines() if line.startswith("+F4:")).rpartition(":")[2])


def kernels(_: int) -> list[Json]:
    return drive("kernels", "--json")


def rates(rounds: int) -> list[Json]:
    """Whole workers on the embedded broker, with a third as many keys as jobs."""

    def once(kind: str, crypto: str, jobs: int) -> tuple[str, Json]:
        options = ["--kind", kind, "--crypto", crypto, "--jobs", jobs, "--keys", jobs // 3, "--threads", 1]
        [result] = objects(attestmill("bench", "--json", *options, timeout=900).stdout)
        rate = result["jobs_per_cpu_second"]
        return result["crypto"], {"rate": rate, "times_openssl": rate / openssl_rate(CURVES[kind])}

    def measured(kind: str, crypto: str, jobs: int) -> Json:
        paths, figures = zip(*(once(kind, crypto, jobs) for _ in range(rounds)), strict=True)
        return {"kind": kind, "crypto": crypto, "path": paths[0]} | median(list(figures))

    return [measured(kind, crypto, jobs) for (kind, crypto), jobs in JOBS.items()]


def peers(rounds: int) -> list[Json]:
    with tempfile.TemporaryDirectory() as authority:
        policy = json.loads(attestmill("fake", "policy", "--ca", authority).stdout)
        jobs = objects(attestmill("fake", "jobs", "--ca", authority, "--phones", 100, "--assertions", 50).stdout)
    found = median([peer.rates(policy, jobs) for _ in range(rounds)])
    return [
        {"kind": kind, "rate": rate, "times_openssl": rate / openssl_rate(CURVES[kind])} for kind, rate in found.items()
    ]


def keys(rounds: int) -> list[Json]:
    """A large store's journal fills until a quarter of its keys have been met, so those rounds are left out."""
    filling = {100_000: 0, 1_000_000: 0, 10_000_000: 3}
    return [median(drive("load", "--keys", count, "--rounds", left + rounds)[left:]) for count, left in filling.items()]


def threads(rounds: int) -> list[Json]:
    options = ["--keys", 100_000, "--jobs", 600_000, "--rounds", rounds]
    return [median(drive("load", "--threads", count, *options)) for count in (1, 2)]


@contextmanager
def namespace(partitions: int, policy: Json) -> Iterator[Mill]:
    with tempfile.TemporaryDirectory() as folder:
        kafka = MockKafka()
        mill = Mill(kafka, Path(folder))
        try:
            mill.init(partitions, **policy)
            yield mill
        finally:
            for daemon in mill.daemons:
                daemon.kill()
            kafka.close()


@contextmanager
def confined_to(cores: list[int]) -> Iterator[None]:
    """The threads and processes that are started meanwhile stay on these cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def latency(rounds: int) -> list[Json]:
    """At shares of the top rate of one core. The server has that core to itself, as if the broker were elsewhere."""
    partitions = 24
    own, *others = sorted(os.sched_getaffinity(0))
    [top] = objects(attestmill("bench", "--json", "--threads", 1, "--partitions", partitions, timeout=900).stdout)
    loads = {0.1: 1, 0.25: 1, 0.5: rounds, 0.75: 1}
    with tempfile.TemporaryDirectory() as folder:
        policy, jobs = json.loads(attestmill("fake", "policy", "--ca", folder).stdout), Path(folder) / "jobs.jsonl"
        each = int(top["jobs_per_cpu_second"] * max(loads) * LATENCY_SECONDS / LATENCY_PHONES) + 1
        with jobs.open("wb") as file:
            making = ["fake", "jobs", "--ca", folder, "--phones", str(LATENCY_PHONES), "--assertions", str(each)]
            subprocess.run([PROGRAM, *making], stdout=file, check=True)

        def once(server: str, rate: int) -> Json:
            with confined_to(others or [own]), namespace(partitions, policy) as mill:
                with confined_to([own]):
                    if server == "worker":
                        Worker(mill, "--threads", 1, *PROMPT_FETCHES).await_serving(partitions)
                    else:
                        relay = [DRIVER, "relay", *mill.options, *PROMPT_FETCHES]
                        mill.daemons.append(Daemon(relay, mill.folder / "log"))
                options = ["--rate", rate, "--for", f"{LATENCY_SECONDS}s", *mill.options, *PROMPT_FETCHES]
                [result] = drive("latency", *options, jobs)
            assert server == "relay" or result["accepted"] == result["jobs"], result
            return result

        return [
            {"server": server, "share": share}
            | median([once(server, int(top["jobs_per_cpu_second"] * share)) for _ in range(repeats)])
            for share, repeats in loads.items()
            for server in ("relay", "worker")
        ]


def idle(rounds: int) -> list[Json]:
    partitions = 64
    with namespace(partitions, {}) as mill:
        worker = Worker(mill).await_serving(partitions)
        time.sleep(6)  # For the checkpoints of the policy.

        def once() -> Json:
            before = worker.daemon.processor_seconds
            time.sleep(IDLE_SECONDS / rounds)
            return {"share_of_a_core": (worker.daemon.processor_seconds - before) / (IDLE_SECONDS / rounds)}

        return [{"partitions": partitions} | median([once() for _ in range(rounds)])]
