"""What the tests of the built program share: the program, a broker, and one namespace on it.

The program is $ATTESTMILL, or else the release build. With $TEST_KAFKA_BOOTSTRAP the `mill` fixture uses that broker
in place of the mock, and the tests that must take a broker down are skipped.
"""

import contextlib
import ctypes
import importlib.resources
import json
import os
import platform
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import confluent_kafka
import pytest
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic
from mock_apple import MockApple

PROGRAM = os.path.abspath(os.environ.get("ATTESTMILL", Path(__file__).parents[2] / ".build/release/attestmill"))
APP_ID = "ABCDE12345.com.example.app"
TOPICS = ("jobs", "verdicts", "state", "receipts", "devicecheck", "devicecheck-results", "replies")
# For a worker on noida-db, which has no cooperative rebalancing.
EAGER = ("-X", "partition.assignment.strategy=range")

T = TypeVar("T")
Finished = subprocess.CompletedProcess[str]


def environment(extra: dict[str, str] | None = None) -> dict[str, str]:
    """A developer's own ATTESTMILL_ variables must not aim a test at their cluster."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ATTESTMILL_")} | (extra or {})


def attestmill(
    *words: object, stdin: str | bytes = "", env: dict[str, str] | None = None, status: int | None = 0, timeout=120
) -> Finished:
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    command = [PROGRAM, *map(str, words)]
    done = subprocess.run(command, input=data, capture_output=True, env=environment(env), timeout=timeout, check=False)
    out, err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    assert status is None or done.returncode == status, f"{command} exited with {done.returncode}\n{err}\n{out[-2000:]}"
    return subprocess.CompletedProcess(command, done.returncode, out, err)


def objects(text: str) -> list[dict[str, Any]]:
    """JSON Lines, read."""
    return [json.loads(line) for line in text.split("\n") if line]


def lines(*jobs: dict[str, Any]) -> str:
    """JSON Lines, written."""
    return "".join(json.dumps(job) + "\n" for job in jobs)


def eventually(probe: Callable[[], T], what: str, timeout: float = 60) -> T:
    """The first true value that `probe` gives."""
    give_up = time.monotonic() + timeout
    while time.monotonic() < give_up:
        if value := probe():
            return value
        time.sleep(0.1)
    pytest.fail(f"still no {what} after {timeout} s")


PORTS_GIVEN: set[int] = set()


def free_port() -> int:
    """Never the same one twice: whoever was given it may not have bound it yet."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            if (port := probe.getsockname()[1]) not in PORTS_GIVEN:
                PORTS_GIVEN.add(port)
                return port


class Daemon:
    """A process that runs until it is told to stop, with all that it prints in a file."""

    def __init__(self, command: list[object], log_path: Path, env: dict[str, str] | None = None) -> None:
        self.log_path = log_path
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*map(str, command)], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment(env)
            )

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    @property
    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def await_log(self, text: str, timeout: float = 60) -> None:
        eventually(lambda: text in self.log, f"{text!r} in {self.log_path}", timeout)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Kafka:
    """Any broker, through a client that shares no code with the program's."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.settings = {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 200}

    def create_topic(self, name: str, partitions: int, settings: dict[str, str] | None = None) -> None:
        admin = AdminClient(self.settings)
        admin.create_topics([NewTopic(name, partitions, config=settings or {})])[name].result(30)
        self.await_partitions(name, partitions)

    def await_partitions(self, topic: str, count: int) -> None:
        """Each broker learns of a change in its own time. A topic that does not exist has none."""

        def count_at(admin: AdminClient) -> int:
            found = admin.list_topics(timeout=30).topics.get(topic)
            return len(found.partitions) if found else 0

        for address in self.address.split(","):
            settings = self.settings | {"bootstrap.servers": address}
            eventually(lambda own=settings: count_at(AdminClient(own)) == count, f"{topic} in the metadata")

    def enlarge_topic(self, name: str, partitions: int) -> None:
        admin = AdminClient(self.settings)
        admin.create_partitions([NewPartitions(name, partitions)])[name].result(30)
        self.await_partitions(name, partitions)

    def delete_topic(self, name: str) -> None:
        admin = AdminClient(self.settings)
        admin.delete_topics([name])[name].result(30)
        self.await_partitions(name, 0)

    def produce(self, topic: str, records: list[dict[str, Any]]) -> list[tuple[int, int]]:
        """Each record is the arguments of `Producer.produce`. Returns their partitions and offsets, in order."""
        producer = confluent_kafka.Producer(self.settings | {"partitioner": "murmur2_random", "max.in.flight": 1})
        reports: dict[int, confluent_kafka.Message] = {}
        for index, record in enumerate(records):
            producer.produce(topic, **record, on_delivery=lambda _, message, i=index: reports.update({i: message}))
        assert producer.flush(60) == 0
        assert not [message.error() for message in reports.values() if message.error()]
        return [(reports[index].partition(), reports[index].offset()) for index in range(len(records))]

    def consume(self, topic: str) -> list[confluent_kafka.Message]:
        """All that the topic holds, by partition and offset."""
        reading = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = confluent_kafka.Consumer(self.settings | reading | {"fetch.wait.max.ms": 10})
        try:
            behind = set(consumer.list_topics(timeout=30).topics[topic].partitions)
            start = confluent_kafka.OFFSET_BEGINNING
            consumer.assign([confluent_kafka.TopicPartition(topic, partition, start) for partition in behind])
            messages = []
            while behind:
                message = consumer.poll(30)
                assert message is not None, f"{topic} went silent"
                if message.error() is None:
                    messages.append(message)
                elif message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF:
                    behind.discard(message.partition())
            return sorted(messages, key=lambda message: (message.partition(), message.offset()))
        finally:
            consumer.close()


class MockKafka(Kafka):
    """The mock cluster of the librdkafka in confluent-kafka's wheel. It keeps 5 MiB a partition and has no admin."""

    def __init__(self, brokers: int = 1) -> None:
        # Symbols are found through the extension module, among the libraries that it has loaded.
        self.library = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        configuration, error = self.pointer("conf_new"), ctypes.create_string_buffer(512)
        self.library.rd_kafka_conf_set(configuration, b"log_level", b"0", error, ctypes.c_size_t(len(error)))
        self.host = self.pointer("new", 0, configuration, error, ctypes.c_size_t(len(error)))
        self.cluster = self.pointer("mock_cluster_new", self.host, brokers)
        self.control("group_initial_rebalance_delay_ms", 100)
        super().__init__(ctypes.string_at(self.pointer("mock_cluster_bootstraps", self.cluster)).decode())

    def pointer(self, name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(self.library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def control(self, name: str, *arguments: object) -> int:
        """Calls `rd_kafka_mock_<name>` on this cluster."""
        return getattr(self.library, f"rd_kafka_mock_{name}")(self.cluster, *arguments)

    def create_topic(self, name: str, partitions: int, settings: dict[str, str] | None = None) -> None:
        assert self.control("topic_create", name.encode(), partitions, 1) == 0

    def go_down(self) -> None:
        self.control("broker_set_down", 1)

    def come_up(self) -> None:
        self.control("broker_set_up", 1)

    def close(self) -> None:
        self.control("cluster_destroy")
        self.library.rd_kafka_destroy(self.host)


class Relay:
    """Stands in front of a broker on loopback, and gives its own address out as the broker's.

    It can end TLS. `intercept(api, version, body)` may answer a request itself, and `amend(api, version, answer)` may
    change the broker's answer.
    """

    def __init__(
        self,
        broker: str,
        tls: ssl.SSLContext | None = None,
        intercept: Callable[[int, int, bytes], bytes | None] = lambda *_: None,
        amend: Callable[[int, int, bytes], bytes] = lambda api, version, answer: answer,
    ) -> None:
        host, port = broker.rsplit(":", 1)
        self.broker, self.tls, self.intercept, self.amend = (host, int(port)), tls, intercept, amend
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=(self.listener.accept()[0],), daemon=True).start()

    def serve(self, plain: socket.socket) -> None:
        theirs = self.broker[0].encode() + self.broker[1].to_bytes(4)
        ours = self.broker[0].encode() + self.port.to_bytes(4)
        with (
            contextlib.suppress(OSError),
            plain,
            socket.create_connection(self.broker) as broker,
            self.tls.wrap_socket(plain, server_side=True) if self.tls else plain as client,
        ):
            while request := self.frame(client):
                api, version, correlation, name_length = struct.unpack_from(">hh4sh", request)
                answer = self.intercept(api, version, request[10 + max(name_length, 0) :])
                if answer is None:
                    broker.sendall(len(request).to_bytes(4) + request)
                    answer = self.amend(api, version, self.frame(broker)[4:].replace(theirs, ours))
                client.sendall((4 + len(answer)).to_bytes(4) + correlation + answer)

    @staticmethod
    def frame(peer: socket.socket) -> bytes:
        def exactly(count: int) -> bytes:
            data = b""
            while len(data) < count:
                if not (more := peer.recv(count - len(data))):
                    raise ConnectionResetError
                data += more
            return data

        return exactly(int.from_bytes(exactly(4)))


class Mill:
    """A new namespace on a broker, and the commands and services that use it."""

    def __init__(
        self, kafka: Kafka, folder: Path, program: str = PROGRAM, variables: dict[str, str] | None = None
    ) -> None:
        """The services that it starts are `program`, with `variables` added to their environment."""
        self.kafka, self.folder = kafka, folder
        self.program, self.variables = program, variables or {}
        self.namespace = f"test-{uuid.uuid4().hex[:8]}"
        self.options = ["-b", kafka.address, "--namespace", self.namespace]
        self.daemons: list[Daemon] = []

    def topic(self, name: str) -> str:
        return f"{self.namespace}.{name}"

    def create_topics(self, partitions: int = 3, but: tuple[str, ...] = ()) -> None:
        for name in (name for name in TOPICS if name not in but):
            compacted = {"cleanup.policy": "compact"} if name in ("state", "receipts") else {}
            self.kafka.create_topic(self.topic(name), partitions, compacted)

    def policy_file(self, revision: int = 1, **members: Any) -> Path:
        path = self.folder / f"policy-{revision}.json"
        path.write_text(json.dumps({"revision": revision, "apps": [{"app_id": APP_ID}]} | members))
        return path

    def init(self, partitions: int = 3, **policy: Any) -> None:
        """Creates the topics, and writes revision 1 of a policy with these further members."""
        self.create_topics(partitions)
        self.run("init", "--policy", self.policy_file(**policy))

    def run(self, *words: object, **how: Any) -> Finished:
        return attestmill(*words, *self.options, **how)

    def start(self, *words: object, env: dict[str, str] | None = None) -> Daemon:
        log_path = self.folder / f"{words[0]}-{len(self.daemons)}.log"
        self.daemons.append(Daemon([self.program, *words, *self.options], log_path, self.variables | (env or {})))
        return self.daemons[-1]

    def worker(self, *words: object, store: str = "store", env: dict[str, str] | None = None) -> Daemon:
        """On the mock, a handover lasts as long as a session, so this one is short."""
        session = ["-X", "session.timeout.ms=6000", "-X", "heartbeat.interval.ms=200"]
        return self.start("worker", "--store", self.folder / store, *session, *words, env=env)

    def send(self, *jobs: dict[str, Any]) -> list[dict[str, Any]]:
        """The jobs' verdicts, in the order of the jobs, whose ids must differ. A worker must be running."""
        done = self.run("send", "--wait", stdin=lines(*jobs), status=None)
        assert done.returncode in (0, 1), done.stderr
        verdicts = {verdict["id"]: verdict for verdict in objects(done.stdout)}
        return [verdicts[job["id"]] for job in jobs]

    def records(self, name: str) -> list[confluent_kafka.Message]:
        return self.kafka.consume(self.topic(name))

    def settings(self, name: str) -> dict[str, str]:
        """Those in force for a topic, the broker's defaults included."""
        admin, resource = AdminClient(self.kafka.settings), ConfigResource("topic", self.topic(name))

        def described() -> dict[str, Any] | None:
            """The broker that is asked may not have heard of a new topic yet."""
            answer = admin.describe_configs([resource])[resource]
            return None if answer.exception(30) else answer.result()

        return {name: entry.value for name, entry in eventually(described, f"settings of {name}").items()}

    def findings(self, status: int) -> dict[tuple[str, str], str]:
        """What `doctor` says, by check and status. It must exit with this status."""
        report: dict[tuple[str, str], str] = {}
        for finding in objects(self.run("doctor", "--json", status=status).stdout):
            assert "remedy" in finding or finding["status"] in ("ok", "unknown"), finding
            heading = (finding["check"], finding["status"])
            report[heading] = report.get(heading, "") + str(finding)
        return report

    def await_verdicts(self) -> None:
        """For the jobs that `send` has not waited for, such as each partition's policy."""
        jobs = {(record.partition(), record.offset()) for record in self.records("jobs")}

        def answered() -> set[tuple[int, int]]:
            return {(record.partition(), json.loads(record.value())["offset"]) for record in self.records("verdicts")}

        eventually(lambda: jobs <= answered(), "verdict for each job")

    def close(self) -> None:
        for daemon in self.daemons:
            daemon.kill()
            print(f"{daemon.log_path}:\n{daemon.log[-3000:]}")


@pytest.fixture
def mock_kafka() -> Iterator[MockKafka]:
    if "TEST_KAFKA_BOOTSTRAP" in os.environ:
        pytest.skip("needs the mock broker")
    kafka = MockKafka()
    yield kafka
    kafka.close()


@pytest.fixture
def kafka(request: pytest.FixtureRequest) -> Kafka:
    address = os.environ.get("TEST_KAFKA_BOOTSTRAP")
    return Kafka(address) if address else request.getfixturevalue("mock_kafka")


@pytest.fixture
def mill(kafka: Kafka, tmp_path: Path) -> Iterator[Mill]:
    """Its topics do not exist until `init` or `create_topics`."""
    mill = Mill(kafka, tmp_path)
    yield mill
    mill.close()


@pytest.fixture(scope="module")
def noida_db(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kafka]:
    """One broker with admin calls, which a single relay can stand in front of."""
    if platform.machine() != "x86_64":
        pytest.skip("noida-db is installed on x86-64 only")
    folder, port = tmp_path_factory.mktemp("noida"), free_port()
    # Not the package's launcher, whose child would outlive a kill.
    program = importlib.resources.files("noida_db") / "noida-db"
    daemon = Daemon([program, "start", "--data-dir", folder, "--only", "kafka", "--kafka-port", port], folder / "log")
    try:
        kafka = Kafka(f"127.0.0.1:{port}")
        admin = AdminClient(kafka.settings)
        admin.list_topics(timeout=30)
        yield kafka
    finally:
        daemon.kill()


@pytest.fixture(scope="module")
def noida(request: pytest.FixtureRequest) -> Kafka:
    """The real broker if there is one, or else noida-db."""
    address = os.environ.get("TEST_KAFKA_BOOTSTRAP")
    return Kafka(address) if address else request.getfixturevalue("noida_db")


@pytest.fixture
def full_mill(noida: Kafka, tmp_path: Path) -> Iterator[Mill]:
    """As `mill`, on a broker with admin calls and compaction."""
    mill = Mill(noida, tmp_path)
    yield mill
    mill.close()


@pytest.fixture
def apple(tmp_path: Path) -> Iterator[MockApple]:
    with contextlib.closing(MockApple(tmp_path)) as mock:
        yield mock


@pytest.fixture(scope="session")
def promtool(tmp_path_factory: pytest.TempPathFactory) -> str:
    """Debian's package is unpacked and not installed, since installing it starts a server."""
    if path := shutil.which("promtool"):
        return path
    folder = tmp_path_factory.mktemp("prometheus")
    if subprocess.run("apt-get download prometheus && dpkg -x *.deb .", shell=True, cwd=folder, check=False).returncode:
        pytest.skip("needs promtool, or apt's package lists")
    return str(folder / "usr/bin/promtool")
