"""Retention by time for the mock, which has none.

For each batch that it serves, the mock searches the partition's batches from the oldest on. A steady flow makes
thousands of small ones, and within half a minute that search takes a whole core.
"""

import ctypes
import threading
from collections import deque

from namespaces import Namespace

# Jobs outlast a frozen owner, a checkpoint interval and a restore. Verdicts are read within a second.
SECONDS_KEPT = {"jobs": 12, "verdicts": 3}


class Retention:
    """Deletes old records once a second, on a thread of its own, until it is stopped."""

    def __init__(self, mill: Namespace) -> None:
        self.mill = mill
        self.is_stopped = threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def run(self) -> None:
        # For each topic, its partitions' ends in each of the last seconds.
        ends: dict[str, deque[dict[int, int]]] = {name: deque() for name in SECONDS_KEPT}
        while not self.is_stopped.wait(1):
            for name, seconds in SECONDS_KEPT.items():
                ends[name].append(self.mill.ends(name))
                if len(ends[name]) > seconds:
                    self.delete(name, before=ends[name].popleft())

    def delete(self, name: str, before: dict[int, int]) -> None:
        topic = self.mill.topic(name).encode()
        for partition, offset in before.items():
            assert self.mill.kafka.control("partition_delete_records", topic, partition, ctypes.c_int64(offset)) == 0

    def stop(self) -> None:
        self.is_stopped.set()
        self.thread.join()
