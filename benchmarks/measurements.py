"""The measurements of docs/performance.md. Each returns plain data, and each figure is the median of some rounds."""

import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peer
import release
import workloads
from conftest import PROGRAM, Daemon, attestmill, objects
from namespaces import BACKLOG_PARTITIONS, BROKER, CLUSTER, namespace
from workers import Worker
from workloads import Workload

Json = dict[str, Any]

DRIVER = str(Path(PROGRAM).with_name("mill-benchmarks"))
CURVES = {"assertions": "ecdsap256", "attestations": "ecdsap384"}
# A produce does not wake the mock's waiting fetches, as it does a real broker's.
PROMPT_FETCHES = [] if CLUSTER else ["-X", "fetch.wait.max.ms=5"]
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


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def work_off(workload: Workload, program: str, crypto: str) -> tuple[str, float]:
    """The signature path that ran, and jobs a CPU-second, from the first job until the worker has exited."""
    with namespace(BACKLOG_PARTITIONS, workload.policy, program) as mill:
        mill.queue(workload.imports)
        worker = Worker(mill, "--threads", 1, "--crypto", crypto)
        mill.await_answers(worker)
        [path] = re.findall(r'crypto="(.*?)"', worker.get("/metrics")[1])
        before = children_seconds() + worker.daemon.processor_seconds
        mill.queue(workload.jobs, workload.has_headers)
        mill.finish(worker, workload)
        return path, len(workload.jobs) / (children_seconds() - before)


def rate_row(form: str, workload: Workload, crypto: str, baseline: str | None, rounds: int) -> Json:
    """The builds take turns, and turns to go first, since a machine's speed drifts."""
    kind = "assertions" if workload.imports else "attestations"
    programs = [("rate", PROGRAM)] + ([("release_rate", baseline)] if baseline else [])
    paths, figures = {}, []
    for number in range(rounds):
        found = {}
        for name, program in programs[:: -1 if number % 2 else 1]:
            paths[name], found[name] = work_off(workload, program, crypto)
        found["times_openssl"] = found["rate"] / openssl_rate(CURVES[kind])
        figures.append(found | ({"times_release": found["rate"] / found["release_rate"]} if baseline else {}))
    row = {"kind": kind, "form": form, "uses": len(workload.turns), "crypto": crypto, "path": paths["rate"]}
    columns = dict.fromkeys(("rate", "times_openssl", "release_rate", "times_release"))
    return row | {"broker": BROKER} | columns | median(figures)


def rates(rounds: int) -> list[Json]:
    """Whole workers with one thread, this build's and the release's on the same jobs. Each runs for some seconds."""
    baseline = release.program()
    bare = workloads.assertions("bare", keys=100_000, uses=3)
    with tempfile.TemporaryDirectory() as authority:
        attestations = workloads.attestations(Path(authority), keys=12_000)
    plan = [
        ("bare", bare, "auto", baseline),
        ("bare", workloads.assertions("bare", keys=10_000, uses=30), "auto", baseline),
        ("usual", workloads.assertions("usual", keys=50_000, uses=3), "auto", baseline),
        ("bare", bare.cut(keys=15_000, uses=3), "openssl", baseline),
        ("bare", attestations, "auto", baseline),
        ("bare", attestations.cut(keys=4_000, uses=1), "openssl", None),
        ("forged", workloads.assertions("forged", keys=10_000, uses=3), "auto", None),
        ("malformed", workloads.assertions("malformed", keys=33_000, uses=3), "auto", None),
    ]
    return [rate_row(*row, rounds) for row in plan]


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
def confined_to(cores: list[int]) -> Iterator[None]:
    """The threads and processes that are started meanwhile stay on these cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def latency_rows(plan: list[tuple[str, int | None, float, int]]) -> list[Json]:
    """For each server, size of a fetch (or None for its own), share of the top rate of one core, and number of rounds.

    The server has that core to itself, as if the broker were elsewhere.
    """
    partitions = 24
    own, *others = sorted(os.sched_getaffinity(0))
    options = ["--threads", 1, "--partitions", partitions, *(["-b", CLUSTER] if CLUSTER else [])]
    [top] = objects(attestmill("bench", "--json", *options, timeout=900).stdout)
    with tempfile.TemporaryDirectory() as folder:
        policy, jobs = json.loads(attestmill("fake", "policy", "--ca", folder).stdout), Path(folder) / "jobs.jsonl"
        share_max = max(share for _, _, share, _ in plan)
        each = int(top["jobs_per_cpu_second"] * share_max * LATENCY_SECONDS / LATENCY_PHONES) + 1
        jobs.write_text(workloads.fake_jobs(Path(folder), LATENCY_PHONES, each))

        def once(server: str, fetch_bytes: int | None, rate: int) -> Json:
            settings = PROMPT_FETCHES + (["-X", f"fetch.max.bytes={fetch_bytes}"] if fetch_bytes else [])
            with confined_to(others or [own]), namespace(partitions, policy) as mill:
                with confined_to([own]):
                    if server == "worker":
                        Worker(mill, "--threads", 1, *settings).await_serving(partitions)
                    else:
                        mill.daemons.append(Daemon([DRIVER, "relay", *mill.options, *settings], mill.folder / "log"))
                options = ["--rate", rate, "--for", f"{LATENCY_SECONDS}s", *mill.options, *PROMPT_FETCHES]
                [result] = drive("latency", *options, jobs)
            assert server == "relay" or result["accepted"] == result["jobs"], result
            return result

        return [
            {"server": server, "broker": BROKER, "fetch_bytes": fetch_bytes, "share": share}
            | median([once(server, fetch_bytes, int(top["jobs_per_cpu_second"] * share)) for _ in range(rounds)])
            for server, fetch_bytes, share, rounds in plan
        ]


def latency(rounds: int) -> list[Json]:
    loads = {0.1: 1, 0.25: 1, 0.5: rounds, 0.75: 1}
    return latency_rows([(server, None, *load) for load in loads.items() for server in ("relay", "worker")])


def fetches(rounds: int) -> list[Json]:
    """At half the top rate: a worker's own size of a fetch, beside a smaller and a larger one."""
    servers = [("relay", None), ("worker", 32 << 10), ("worker", None), ("worker", 4 << 20)]
    return latency_rows([(*server, 0.5, rounds) for server in servers])


def idle(rounds: int) -> list[Json]:
    partitions = 64
    with namespace(partitions, {}) as mill:
        worker = Worker(mill).await_serving(partitions)
        time.sleep(6)  # For the checkpoints of the policy.

        def once() -> Json:
            before = worker.daemon.processor_seconds
            time.sleep(IDLE_SECONDS / rounds)
            return {"share_of_a_core": (worker.daemon.processor_seconds - before) / (IDLE_SECONDS / rounds)}

        return [{"partitions": partitions, "broker": BROKER} | median([once() for _ in range(rounds)])]
