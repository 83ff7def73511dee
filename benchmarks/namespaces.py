"""A new namespace for each run: on the cluster that $TEST_KAFKA_BOOTSTRAP names, or else on a mock of its own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import confluent_kafka
from confluent_kafka.admin import AdminClient
from conftest import PROGRAM, TOPICS, Kafka, Mill, MockKafka, eventually
from workers import Worker
from workloads import Record, Workload, usual_headers

Json = dict[str, Any]

CLUSTER = os.environ.get("TEST_KAFKA_BOOTSTRAP")
BROKER = CLUSTER or "mock"
# The mock keeps 5 MiB of each partition, and over this many the largest backlog takes 3.
BACKLOG_PARTITIONS = 48
BACKLOG_TIMEOUT = 600
# Full batches, so that what a worker fetches does not depend on how fast this process sends.
PRODUCING = {
    "partitioner": "murmur2_random",
    "enable.idempotence": True,
    "batch.size": 64 * 1024,
    "linger.ms": 1000,
    "queue.buffering.max.messages": 1_000_000,
}


class Namespace(Mill):  # type: ignore[misc]
    """It counts the jobs that it has queued, to know when all have their verdicts."""

    def __init__(self, kafka: Kafka, folder: Path, partitions: int, program: str, variables: dict[str, str]) -> None:
        super().__init__(kafka, folder, program, variables)
        self.consumer = confluent_kafka.Consumer(kafka.settings | {"group.id": self.namespace})
        # Each partition begins with the policy.
        self.sent = partitions

    def queue(self, jobs: list[Record], has_headers: bool = False) -> None:
        producer = confluent_kafka.Producer(self.kafka.settings | PRODUCING)
        topic, replies = self.topic("jobs"), self.topic("replies")
        for key, value in jobs:
            producer.produce(topic, value, key, headers=usual_headers(replies) if has_headers else None)
        self.sent += len(jobs)
        producer.flush(BACKLOG_TIMEOUT)
        eventually(lambda: self.count("jobs") == self.sent, "record of each job")

    def ends(self, name: str) -> dict[int, int]:
        """By partition. Asking the broker costs the worker nothing."""
        topic = self.topic(name)
        partitions = self.consumer.list_topics(topic, timeout=30).topics[topic].partitions
        ends = [confluent_kafka.TopicPartition(topic, number, confluent_kafka.OFFSET_END) for number in partitions]
        return {end.partition: end.offset for end in self.consumer.offsets_for_times(ends, timeout=30)}

    def count(self, name: str) -> int:
        """How many records a topic has been given."""
        return sum(self.ends(name).values())

    def await_answers(self, worker: Worker) -> None:
        def is_done() -> bool:
            assert worker.daemon.process.poll() is None, worker.daemon.log[-3000:]
            return self.count("verdicts") >= self.sent

        eventually(is_done, "verdict for each job", BACKLOG_TIMEOUT)

    def finish(self, worker: Worker, workload: Workload) -> None:
        """Stops the worker once it has answered. It must have done all the work that the jobs ask for."""
        self.await_answers(worker)
        label = {"outcome" if workload.result == "accepted" else "reason": workload.result}
        jobs = len(workload.jobs)
        eventually(lambda: worker.metric("verdicts_total", **label) >= jobs, f"{workload.result} for each job")
        if workload.has_headers:
            eventually(lambda: self.count("replies") >= jobs, "reply to each job")
        worker.stop()

    def delete_topics(self) -> None:
        admin = AdminClient(self.kafka.settings)
        for deletion in admin.delete_topics([self.topic(name) for name in TOPICS]).values():
            if error := deletion.exception():
                print(f"cannot delete a topic of {self.namespace}: {error}")


@contextmanager
def namespace(
    partitions: int, policy: Json, program: str = PROGRAM, variables: dict[str, str] | None = None
) -> Iterator[Namespace]:
    with tempfile.TemporaryDirectory() as folder:
        kafka = Kafka(CLUSTER) if CLUSTER else MockKafka()
        mill = Namespace(kafka, Path(folder), partitions, program, variables or {})
        try:
            if not CLUSTER:
                mill.create_topics(partitions)
            mill.run("init", "--partitions", partitions, "--policy", mill.policy_file(**policy))
            yield mill
        finally:
            for daemon in mill.daemons:
                daemon.kill()
            mill.consumer.close()
            (mill.delete_topics if CLUSTER else kafka.close)()
