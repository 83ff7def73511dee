"""The HTTP front: its cost for each request, what it adds to a lone one, its memory, and a worker's death behind it."""

import json
import re
import resource
import select
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import confluent_kafka
from conftest import eventually
from front import BEARER, Front, head, signed_headers
from jobs import Phone
from namespaces import BROKER, Namespace, namespace
from pause import FETCHING, start
from workers import Worker
from workloads import record

Json = dict[str, Any]

PARTITIONS = 12
# Each is one phone with one request in flight, so its counters stay in order.
CONNECTIONS = 1000
FEW_CONNECTIONS = 64
REQUESTS = 40_000
LONE_REQUESTS = 1000
WAITING = 10_000
SILENCE_SECONDS = 60


class Caller:
    """A phone, and its requests as bytes. They are signed beforehand, so that sending them costs little."""

    def __init__(self) -> None:
        self.phone, self.counter = Phone(), 0

    def assertion(self) -> Json:
        self.counter += 1
        return dict(self.phone.assertion(self.counter))

    def jobs(self, _: Front, count: int) -> list[bytes]:
        return [posting(self.assertion()) for _ in range(count)]

    def checks(self, front: Front, count: int) -> list[bytes]:
        challenge, body, first = front.challenge(self.phone), b'{"amount":5}', self.counter + 1
        self.counter += count
        proofs = (signed_headers(self.phone, first + n, challenge, "POST", "/pay", body) for n in range(count))
        return [head("POST", "/attest/check/pay", proof, f"Content-Length: {len(body)}") + body for proof in proofs]


def posting(job: Json) -> bytes:
    body = record(job)[1]
    return (
        bytes(head("POST", "/v1/jobs", BEARER, "Content-Type: application/json", f"Content-Length: {len(body)}")) + body
    )


def is_whole(answer: bytes) -> bool:
    top, end, body = answer.partition(b"\r\n\r\n")
    return bool(end) and len(body) == int(top.rpartition(b"Content-Length: ")[2].partition(b"\r")[0])


def converse(
    connections: list[socket.socket], scripts: list[list[bytes]], when_sent: Callable[[int], None] = lambda _: None
) -> list[list[tuple[bytes, float]]]:
    """Each connection sends its script's next request when the last is answered. Returns the answers, with waits."""
    places = {connection.fileno(): place for place, connection in enumerate(connections)}
    answers: list[list[tuple[bytes, float]]] = [[] for _ in connections]
    partial, sent_at, sent = [b""] * len(connections), [0.0] * len(connections), 0

    def send_next(place: int) -> None:
        nonlocal sent
        sent_at[place] = time.perf_counter()
        connections[place].sendall(scripts[place][len(answers[place])])
        when_sent(sent := sent + 1)

    with select.epoll() as poller:
        for place, connection in enumerate(connections):
            connection.setblocking(True)
            poller.register(connection, select.EPOLLIN)
            send_next(place)
        left = sum(map(len, scripts))
        while left:
            events = poller.poll(SILENCE_SECONDS)
            assert events, f"{left} requests have no answer"
            for descriptor, _ in events:
                place = places[descriptor]
                more = connections[place].recv(65536)
                assert more, "the front closed a connection"
                partial[place] += more
                if is_whole(partial[place]):
                    answers[place].append((partial[place], time.perf_counter() - sent_at[place]))
                    partial[place], left = b"", left - 1
                    if len(answers[place]) < len(scripts[place]):
                        send_next(place)
    return answers


def failures(answers: list[list[tuple[bytes, float]]]) -> int:
    return sum(not answer.startswith(b"HTTP/1.1 200") for each in answers for answer, _ in each)


@contextmanager
def connected(front: Front, count: int) -> Iterator[list[socket.socket]]:
    connections = [front.connect() for _ in range(count)]
    yield connections
    for connection in connections:
        connection.close()


def requests_a_cpu_second(
    front: Front, callers: list[Caller], make: Callable[[Caller, Front, int], list[bytes]]
) -> float:
    scripts = [make(caller, front, REQUESTS // len(callers)) for caller in callers]
    with connected(front, len(callers)) as connections:
        before = front.daemon.processor_seconds
        assert failures(converse(connections, scripts)) == 0
        return float(sum(map(len, scripts)) / (front.daemon.processor_seconds - before))


def lone_milliseconds(mill: Namespace, front: Front, caller: Caller) -> tuple[float, float]:
    """The medians through the front, and straight to Kafka with a reply topic. The two take turns."""
    settings = mill.kafka.settings | {"socket.nagle.disable": True}
    producer = confluent_kafka.Producer(
        settings | {"partitioner": "murmur2_random", "enable.idempotence": True, "linger.ms": 0}
    )
    consumer = confluent_kafka.Consumer(settings | {"group.id": "lone", "fetch.wait.max.ms": 10 if FETCHING else 100})
    # A topic of its own, so that neither reads past the other's replies.
    topic = mill.topic("replies-direct")
    mill.kafka.create_topic(topic, 1)
    consumer.assign([confluent_kafka.TopicPartition(topic, 0, 0)])
    through, straight = [], []
    with connected(front, 1) as connections:
        for _ in range(LONE_REQUESTS // 10 if FETCHING else LONE_REQUESTS):
            answers = converse(connections, [caller.jobs(front, 1)])
            assert failures(answers) == 0
            through.append(answers[0][0][1])
            key, value = record(caller.assertion())
            started = time.perf_counter()
            producer.produce(mill.topic("jobs"), value, key, headers={"kafka_replyTopic": topic})
            reply = consumer.poll(SILENCE_SECONDS)
            straight.append(time.perf_counter() - started)
            assert reply is not None and json.loads(reply.value() or b"")["outcome"] == "accepted"
            producer.poll(0)
    consumer.close()
    if not FETCHING:
        mill.kafka.delete_topic(topic)
    return 1000 * statistics.median(through), 1000 * statistics.median(straight)


def peak_mebibytes(mill: Namespace, worker: Worker, callers: list[Caller]) -> float:
    """Of a new front. Each connection has been used before, as a proxy's has, which touches all of its buffer."""
    front = Front(mill, *FETCHING).await_ready()
    assert front.metric("http_waiting_requests_max") >= WAITING, "raise the limit of open files: ulimit -Hn"
    worker.stop()
    jobs = [callers[number % len(callers)].phone.job("inspect") for number in range(WAITING)]

    def release(sent: int) -> None:
        if sent == WAITING:
            eventually(lambda: front.metric("http_waiting_requests") == WAITING, "requests that wait")
            start(mill, "owner")

    with connected(front, WAITING) as connections:
        converse(connections, [[head("GET", "/", {})]] * WAITING)
        answers = converse(connections, [[posting(job)] for job in jobs], release)
    assert [json.loads(each[0][0].partition(b"\r\n\r\n")[2])["id"] for each in answers] == [job["id"] for job in jobs]
    status = Path(f"/proc/{front.daemon.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def when_the_owner_is_killed(callers: list[Caller]) -> tuple[int, float]:
    """The requests that fail under the default timeout, and the longest wait in milliseconds."""
    with pool(callers) as (mill, owner):
        standby = start(mill, "standby", "--standby")
        eventually(lambda: standby.metric("standby_state", state="silent") == PARTITIONS, "standby")
        front = Front(mill, "--timeout", "2s", *FETCHING).await_ready()
        scripts = [caller.checks(front, REQUESTS // len(callers)) for caller in callers]
        with connected(front, len(callers)) as connections:
            answers = converse(connections, scripts, lambda sent: owner.kill() if sent == REQUESTS // 3 else None)
        assert standby.metric("standby_takeovers_total") > 0
        return failures(answers), 1000 * max(wait for each in answers for _, wait in each)


@contextmanager
def pool(callers: list[Caller]) -> Iterator[tuple[Namespace, Worker]]:
    with namespace(PARTITIONS, {"allow_import": True}) as mill:
        worker = start(mill, "owner")
        mill.queue([record(caller.phone.imported()) for caller in callers])
        mill.await_answers(worker)
        yield mill, worker


def serve(rounds: int) -> list[Json]:
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    callers = [Caller() for _ in range(CONNECTIONS)]
    figures: dict[str, float] = {}
    with pool(callers) as (mill, worker):
        front = Front(mill, *FETCHING).await_ready()
        for route, make in (("/v1/jobs", Caller.jobs), ("/attest/check", Caller.checks)):
            for count, repeats in ((CONNECTIONS, rounds), (FEW_CONNECTIONS, 1)):
                rates = [requests_a_cpu_second(front, callers[:count], make) for _ in range(repeats)]
                figures[f"{route}, {count} connections: requests a CPU-second"] = statistics.median(rates)
        through, straight = lone_milliseconds(mill, front, callers[0])
        figures |= {"a lone request: median ms": through, "the same job straight to Kafka: median ms": straight}
        front.stop()
        figures[f"{WAITING:,} requests waiting: peak MiB"] = peak_mebibytes(mill, worker, callers)
    failed, longest = when_the_owner_is_killed(callers)
    figures |= {"the owner is killed: requests that fail": failed, "the owner is killed: longest ms": longest}
    return [{"broker": BROKER, "what": what, "figure": figure} for what, figure in figures.items()]
