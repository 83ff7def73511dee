"""How often a whole worker allocates for an accepted assertion of a known key. allocations.c does the counting."""

import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import workloads
from namespaces import BACKLOG_PARTITIONS, BROKER, namespace
from workers import Worker
from workloads import Workload

Json = dict[str, Any]

# In the order of allocations.c.
CALLERS = ("swift", "program", "libraries")
COUNTS = struct.Struct(f"{len(CALLERS)}Q")
KEYS = 10_000
FEW_USES, MANY_USES = 3, 15


def counted(workload: Workload, counter: Path) -> dict[str, int]:
    """By caller, in the whole life of a worker that finds the workload waiting."""
    counts = counter.with_name("counts")
    counts.write_bytes(bytes(COUNTS.size))
    variables = {"LD_PRELOAD": str(counter), "ALLOCATION_COUNTS": str(counts)}
    with namespace(BACKLOG_PARTITIONS, workload.policy | {"rules": 2}, variables=variables) as mill:
        mill.queue(workload.imports)
        mill.queue(workload.jobs, workload.has_headers)
        worker = Worker(mill, "--threads", 1)
        mill.await_answers(worker)
        time.sleep(0.5)  # Reading the metrics allocates too, so they should be complete at the first reading.
        mill.finish(worker, workload)
    found = dict(zip(CALLERS, COUNTS.unpack(counts.read_bytes()), strict=True))
    assert found["swift"] > 0, "nothing was counted, as happens if the Swift runtime is linked into the program"
    return found


def row(form: str, counter: Path) -> Json:
    """Two backlogs have the same keys, so the start, the imports and the end cancel out of their difference."""
    workload = workloads.assertions(form, KEYS, MANY_USES)
    few, many = counted(workload.cut(KEYS, FEW_USES), counter), counted(workload, counter)
    further = KEYS * (MANY_USES - FEW_USES)
    each = {f"{caller}_per_job": (many[caller] - few[caller]) / further for caller in CALLERS}
    return {"form": form, "broker": BROKER} | each | {"whole_run_swift_per_job": many["swift"] / (KEYS * MANY_USES)}


def allocations(_: int) -> list[Json]:
    """One round is enough, since a count hardly depends on the machine's speed."""
    with tempfile.TemporaryDirectory() as folder:
        counter = Path(folder) / "allocations.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", counter, Path(__file__).with_suffix(".c")], check=True)
        return [row(form, counter) for form in ("bare", "usual")]
