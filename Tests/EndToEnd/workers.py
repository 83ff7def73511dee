"""A running service, as its operator sees it: through its log, its probes and its metrics."""

import json
import re
from typing import Any

import probes
from conftest import Daemon, Mill, eventually, free_port


class Service:
    def __init__(self, daemon: Daemon, port: int) -> None:
        """`port` is that of its --http."""
        self.daemon, self.port = daemon, port
        self.stop, self.kill = daemon.stop, daemon.kill

    def get(self, path: str) -> tuple[int, str]:
        return probes.get(self.port, path)

    def metric(self, name: str, **labels: object) -> float:
        """The sum of the series that have these labels."""
        series = re.findall(rf"^attestmill_{name}(\{{.*\}})? (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for found, value in series if all(label in found for label in wanted))

    def events(self, event: str) -> list[dict[str, Any]]:
        whole_lines = self.daemon.log.split("\n")[:-1]
        return [line for line in map(json.loads, whole_lines) if line["event"] == event]

    def await_unready(self, words: str) -> str:
        """What /readyz says, once it says these words."""
        return eventually(lambda: (page := self.get("/readyz"))[0] == 503 and words in page[1] and page[1], repr(words))


class Worker(Service):
    def __init__(self, mill: Mill, *words: object, store: str = "store") -> None:
        port, self.store = free_port(), mill.folder / store
        super().__init__(mill.worker("--http", f"127.0.0.1:{port}", *words, store=store), port)

    def partitions(self, state: str = "serving") -> set[int]:
        pattern = rf'^attestmill_partition_state\{{partition="(\d+)",state="{state}"\}} 1$'
        return set(map(int, re.findall(pattern, self.get("/metrics")[1], re.MULTILINE)))

    def await_serving(self, count: int) -> "Worker":
        eventually(lambda: len(self.partitions()) == count and self.get("/readyz")[0] == 200, f"{count} served")
        return self

    def await_stop(self, partition: int, words: str) -> str:
        """The cause, which the log, /readyz and the metrics must agree on."""

        def causes() -> list[str]:
            stops = self.events("stopped a partition")
            return [stop["cause"] for stop in stops if stop["partition"] == partition and words in stop["cause"]]

        cause = eventually(causes, f"stop of partition {partition} with {words!r}")[-1]
        assert words in self.await_unready(f"partition {partition} is stopped: {cause}")
        # A partition that tries again is not stopped for as long as that takes.
        eventually(lambda: partition in self.partitions("stopped"), f"metric of the stop of partition {partition}")
        assert self.get("/livez")[0] == 200
        return cause
