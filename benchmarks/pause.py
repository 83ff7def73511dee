"""How long each job waits for its verdict while workers die, freeze, join and leave, and what a standby costs."""

import json
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import confluent_kafka
from conftest import eventually
from namespaces import BROKER, CLUSTER, Namespace, namespace
from retention import Retention
from soak import Sample
from workers import Worker
from workloads import Record, assertions

Json = dict[str, Any]

RATE = 2000
ACTIVE_KEYS = 20_000
STORED_KEYS = 1_000_000
PARTITIONS = 12
# The mock keeps 5 MiB of a partition, and over 64 a million keys take under 4.
PARTITIONS_FOR_STORED_KEYS = PARTITIONS if CLUSTER else 64
QUIET_SECONDS = 600
# More than any story with faults takes.
STORY_SECONDS = 150
# The plot has the longest wait among the jobs that were sent in each such time.
PLOT_STEP_SECONDS = 0.05
LEAD_SECONDS = 0.25
# A produce does not wake the mock's waiting fetches.
FETCHING = [] if CLUSTER else ["-X", "fetch.wait.max.ms=10"]
# Each round of the mock's rebalances takes most of a session, and a handover can take three.
DRAINING = [] if CLUSTER else ["--drain-ms", "30000"]
# For the clients' first requests, and for the broker and the disk to get over the imports.
WARM_UP_SECONDS = 10


class Traffic:
    """Sends signed jobs at a steady rate, and times each from when it was due until its verdict can be read."""

    def __init__(self, mill: Namespace, partitions: int, jobs: list[Record]) -> None:
        self.topic, self.jobs = mill.topic("jobs"), jobs
        settings = mill.kafka.settings | {"socket.nagle.disable": True}
        self.producer = confluent_kafka.Producer(
            settings | {"partitioner": "murmur2_random", "enable.idempotence": True, "linger.ms": 2}
        )
        self.consumer = confluent_kafka.Consumer(settings | {"group.id": "pause", "fetch.wait.max.ms": 10})
        verdicts = mill.topic("verdicts")
        ends = [confluent_kafka.TopicPartition(verdicts, n, confluent_kafka.OFFSET_END) for n in range(partitions)]
        self.consumer.assign(self.consumer.offsets_for_times(ends, timeout=30))
        self.producer.list_topics(self.topic, timeout=30)
        # By job ID, the number of each job that has no verdict yet.
        self.waiting: dict[str, int] = {}
        self.waits: list[float] = []
        self.repeats = 0
        self.newest = [-1] * partitions
        self.started = time.monotonic()

    def flow(self, seconds: float, until: Callable[[], bool] = lambda: True) -> None:
        """For that long, and then on until the condition holds, which is looked at each second."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            while len(self.waits) < (time.monotonic() - self.started) * RATE:
                assert len(self.waits) < len(self.jobs), "the story has outlasted its jobs"
                key, value = self.jobs[len(self.waits)]
                self.producer.produce(self.topic, value, key)
                self.waiting[json.loads(value)["id"]] = len(self.waits)
                self.waits.append(0)
            self.producer.poll(0)
            self.collect()
        if not until():
            self.flow(1, until)

    def collect(self) -> None:
        for record in self.consumer.consume(10_000, 0.004):
            verdict = json.loads(record.value() or b"")
            if (number := self.waiting.pop(verdict["id"], None)) is None:
                self.repeats += 1
                continue
            assert verdict["outcome"] == "accepted", verdict
            assert verdict["offset"] > self.newest[verdict["partition"]], f"{verdict} is out of order"
            self.newest[verdict["partition"]] = verdict["offset"]
            self.waits[number] = time.monotonic() - self.started - number / RATE

    def finish(self) -> None:
        give_up = time.monotonic() + 60
        while self.waiting:
            assert time.monotonic() < give_up, f"{len(self.waiting)} jobs have no verdict"
            self.collect()
        self.consumer.close()


class Story:
    """Traffic, and the events that strike during it."""

    def __init__(self, name: str, traffic: Traffic) -> None:
        self.name, self.traffic = name, traffic
        self.events: list[tuple[str, int]] = []
        traffic.flow(WARM_UP_SECONDS)

    def mark(self, event: str) -> None:
        """Returns when the event is to strike: a little later, since it also delays the jobs that are under way."""
        self.events.append((event, len(self.traffic.waits)))
        self.traffic.flow(LEAD_SECONDS)

    def rows(self) -> list[Json]:
        """One for each event, over the jobs that were sent from then until the next."""
        self.traffic.finish()
        step = int(RATE * PLOT_STEP_SECONDS)
        ends = [first for _, first in self.events[1:]] + [len(self.traffic.waits)]
        rows = []
        for (event, first), end in zip(self.events, ends, strict=True):
            waits = [1000 * wait for wait in self.traffic.waits[first:end]]
            series = [((first + at) / RATE, max(waits[at : at + step])) for at in range(0, len(waits), step)]
            figures = {"jobs": len(waits), "median_ms": statistics.median(waits), "longest_ms": max(waits)}
            rows.append({"broker": BROKER, "story": self.name, "event": event} | figures | {"series": series})
        return rows


def start(mill: Namespace, store: str, *words: object) -> Worker:
    return Worker(mill, "--threads", 1, *FETCHING, *DRAINING, *words, store=store)


def is_ready(worker: Worker) -> bool:
    return bool(worker.get("/readyz")[0] == 200)


@contextmanager
def pool(partitions: int, stored_keys: int, seconds: int) -> Iterator[tuple[Namespace, Worker, list[Record]]]:
    """A worker that has imported the keys, and jobs of the active ones for that long."""
    active = assertions("bare", ACTIVE_KEYS, seconds * RATE // ACTIVE_KEYS + 1)
    idle = assertions("bare", stored_keys - ACTIVE_KEYS, 0).imports if stored_keys > ACTIVE_KEYS else []
    with namespace(partitions, active.policy) as mill:
        importer = start(mill, "owner")
        mill.queue(active.imports + idle)
        mill.await_answers(importer)
        eventually(lambda: importer.metric("offsets_since_checkpoint") == 0, "checkpoint of the imports")
        retention = None if CLUSTER else Retention(mill)
        try:
            yield mill, importer, active.jobs
        except AssertionError:
            mill.close()
            raise
        finally:
            if retention:
                retention.stop()


def is_silent(standby: Worker, partitions: int) -> bool:
    return bool(standby.metric("standby_state", state="silent") == partitions)


def start_standby(mill: Namespace, partitions: int) -> Worker:
    standby = start(mill, "standby", "--standby")
    eventually(lambda: is_silent(standby, partitions), "silent standby", 300)
    return standby


def killed_owner() -> list[Json]:
    partitions = PARTITIONS_FOR_STORED_KEYS
    with pool(partitions, STORED_KEYS, STORY_SECONDS) as (mill, owner, jobs):
        standby = start_standby(mill, partitions)
        story = Story("a standby, and a million keys", Traffic(mill, partitions, jobs))
        story.mark("nothing")
        story.traffic.flow(5)
        story.mark("the owner is killed")
        owner.kill()
        story.traffic.flow(7)
        story.mark("it returns, disk empty")
        owner = start(mill, "empty")
        story.traffic.flow(10, until=lambda: is_ready(owner) and is_silent(standby, partitions))
        story.traffic.flow(3)
        assert standby.metric("verdicts_diverged_total") == 0
        return story.rows()


def frozen_owner() -> list[Json]:
    with pool(PARTITIONS, ACTIVE_KEYS, STORY_SECONDS) as (mill, owner, jobs):
        standby = start_standby(mill, PARTITIONS)
        story = Story("a standby", Traffic(mill, PARTITIONS, jobs))
        story.mark("nothing")
        story.traffic.flow(3)
        story.mark("the owner is frozen")
        owner.daemon.process.send_signal(signal.SIGSTOP)
        story.traffic.flow(8)
        story.mark("it wakes")
        owner.daemon.process.send_signal(signal.SIGCONT)
        story.traffic.flow(10, until=lambda: is_ready(owner) and is_silent(standby, PARTITIONS))
        assert standby.metric("verdicts_diverged_total") == 0
        return story.rows()


def rolling_restart() -> list[Json]:
    with pool(PARTITIONS, ACTIVE_KEYS, STORY_SECONDS) as (mill, old, jobs):
        story = Story("no standby", Traffic(mill, PARTITIONS, jobs))
        story.mark("nothing")
        story.traffic.flow(5)
        story.mark("a worker joins")
        start(mill, "new")
        story.traffic.flow(5, until=lambda: bool(old.events("handed partitions over")))
        story.traffic.flow(3)
        story.mark("the first gets SIGTERM")
        old.daemon.process.terminate()
        story.traffic.flow(3, until=lambda: old.daemon.process.poll() is not None)
        story.traffic.flow(3)
        assert old.daemon.process.returncode == 0
        return story.rows()


def pause(_: int) -> list[Json]:
    """Each story runs once, since its figure is a maximum."""
    return killed_owner() + frozen_owner() + rolling_restart()


def standby(_: int) -> list[Json]:
    """An owner and a standby to which nothing happens, in five equal parts."""
    with pool(PARTITIONS, ACTIVE_KEYS, QUIET_SECONDS) as (mill, owner, jobs):
        follower = start_standby(mill, PARTITIONS)
        traffic, rows = Traffic(mill, PARTITIONS, jobs), []

        def totals() -> Json:
            seconds = {
                "owner_cpu_s": owner.daemon.processor_seconds,
                "standby_cpu_s": follower.daemon.processor_seconds,
            }
            return {"jobs": len(traffic.waits), "written_twice": traffic.repeats} | seconds

        for part in range(1, 6):
            before, memory = totals(), []
            for _ in range(QUIET_SECONDS // 5):
                traffic.flow(1)
                memory.append(Sample.of(follower.daemon.process.pid).anonymous_kib / 1024)
            used = {name: value - before[name] for name, value in totals().items()}
            rows.append({"broker": BROKER, "part": part} | used | {"standby_mib": statistics.median(memory)})
        traffic.finish()
        return rows
