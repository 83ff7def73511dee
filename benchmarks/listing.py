"""What `keys list` costs, as a whole process that reads a broker and prints every key."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import workloads
from conftest import PROGRAM, environment
from measurements import children_seconds, median
from namespaces import BACKLOG_PARTITIONS, BROKER, Namespace, namespace
from workers import Worker
from workloads import Workload

Json = dict[str, Any]

# The larger number's imports nearly fill the mock's partitions.
KEY_COUNTS = (150_000, 600_000)
# The memory is looked at after each so many bytes of output.
CHUNK_BYTES = 1 << 20


@contextmanager
def stored(workload: Workload) -> Iterator[Namespace]:
    """A namespace whose state topic has these keys, and whose worker has stopped."""
    with namespace(BACKLOG_PARTITIONS, workload.policy) as mill:
        mill.queue(workload.imports)
        worker = Worker(mill)
        mill.await_answers(worker)
        worker.stop()
        yield mill


def anonymous_mib(pid: int) -> float:
    """Zero once the process has ended."""
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in status if line.startswith("RssAnon:")) / 1024


def list_once(mill: Namespace, keys: int) -> Json:
    command = [PROGRAM, "keys", "list", *mill.options]
    before, started, peak, printed = children_seconds(), time.monotonic(), 0.0, 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        assert process.stdout
        while chunk := process.stdout.read(CHUNK_BYTES):
            printed += chunk.count(b"\n")
            peak = max(peak, anonymous_mib(process.pid))
    elapsed, spent = time.monotonic() - started, children_seconds() - before
    assert (process.returncode, printed) == (0, keys)
    return {"keys_per_cpu_second": keys / spent, "keys_per_second": keys / elapsed, "anonymous_mib": peak}


def listing(rounds: int) -> list[Json]:
    """Each key has a subject. The start of the process and its connections count too."""
    workload = workloads.assertions("usual", keys=max(KEY_COUNTS), uses=0)
    rows = []
    for keys in KEY_COUNTS:
        with stored(workload.cut(keys, uses=0)) as mill:
            rows.append({"keys": keys, "broker": BROKER} | median([list_once(mill, keys) for _ in range(rounds)]))
    return rows
