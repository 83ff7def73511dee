"""One broker of two goes silent, as a dead machine does: it closes no socket, and the other becomes the leader."""

from collections.abc import Iterator

import pytest
from conftest import TOPICS, Daemon, Mill, MockKafka, eventually, free_port, lines
from jobs import assert_one_verdict_for_each_job, honest_traffic, job
from test_examples import App, swift_backend
from test_gateway import PARTITIONS, Site, request
from workers import Worker

FIRST, SECOND = 1, 2
# With librdkafka's own settings, a client waits for a minute before it gives up on a request.
TIMEOUT = 50


class Pair(Mill):
    def lead_from(self, broker: int) -> None:
        for name in TOPICS:
            for partition in range(PARTITIONS):
                assert self.kafka.control("partition_set_leader", self.topic(name).encode(), partition, broker) == 0
        for group in ("workers", "gateways.devicecheck", "gateways.receipts"):
            self.kafka.control("coordinator_set", b"group", self.topic(group).encode(), broker)

    def silence_first(self) -> None:
        self.kafka.control("broker_set_rtt", FIRST, 3_600_000)
        self.kafka.settings["bootstrap.servers"] = self.kafka.address.split(",")[1]


@pytest.fixture
def pair(tmp_path) -> Iterator[Pair]:
    pair = Pair(MockKafka(brokers=2), tmp_path)
    yield pair
    pair.close()
    pair.kafka.close()


def test_a_worker_and_a_waiting_sender_find_the_new_leaders(pair):
    pair.init(PARTITIONS, allow_import=True)
    pair.lead_from(FIRST)
    worker = Worker(pair).await_serving(PARTITIONS)
    with honest_traffic(pair):
        eventually(lambda: worker.metric("verdicts_total") > 50, "traffic")
        pair.silence_first()
        pair.lead_from(SECOND)
        before = worker.metric("verdicts_total")
        eventually(lambda: worker.metric("verdicts_total") > before + 200, "verdicts", TIMEOUT)
        worker.await_serving(PARTITIONS)
    assert_one_verdict_for_each_job(pair)


def test_a_worker_is_not_ready_while_a_leader_is_silent(pair):
    pair.init(PARTITIONS)
    pair.lead_from(SECOND)
    pair.kafka.control("partition_set_leader", pair.topic("jobs").encode(), 0, FIRST)
    worker = Worker(pair).await_serving(PARTITIONS)
    pair.silence_first()
    worker.await_unready("does not answer")
    assert worker.metric("lag_unknown_seconds") >= 10
    pair.lead_from(SECOND)
    worker.await_serving(PARTITIONS)


def test_commands_that_begin_with_the_silent_broker_ask_again(pair):
    pair.init(PARTITIONS)
    pair.lead_from(FIRST)
    worker = Worker(pair).await_serving(PARTITIONS)
    pair.await_verdicts()
    (pair.folder / "jobs.jsonl").write_text(lines(job("revoke", 1)))
    pair.silence_first()
    words = (["status"], ["doctor"], ["audit"], ["send", "--wait", pair.folder / "jobs.jsonl"])
    commands = [pair.start(*command, "--broker-timeout", f"{TIMEOUT}s") for command in words]
    worker.await_unready("")
    pair.lead_from(SECOND)
    assert [command.process.wait(120) for command in commands] == [0] * 4


def test_the_gateway_finds_the_new_leaders(pair, apple):
    site = Site(pair, apple)
    pair.lead_from(FIRST)
    site.gateway()
    token = apple.new_device()
    assert site.ask(request("validate", token))[0]["outcome"] == "ok"
    pair.silence_first()
    pair.lead_from(SECOND)
    site.submit(request("validate", token))
    results = 'attestmill_devicecheck_results_total{outcome="ok"}'
    eventually(lambda: site.metric(results) >= 2, "second result", TIMEOUT)
    assert site.ask(request("validate", token))[0]["outcome"] == "ok"


def test_the_swift_client_finds_the_new_leaders(pair):
    # The example knows only the default namespace.
    pair.namespace = pair.options[-1] = "attestmill"
    pair.init(PARTITIONS)
    pair.lead_from(FIRST)
    Worker(pair).await_serving(PARTITIONS)
    port = free_port()
    pair.daemons.append(Daemon([swift_backend(), pair.kafka.address, port], pair.folder / "backend.log"))
    pair.daemons[-1].await_log("Listening")
    app = App(None, port)

    def is_answered() -> bool:
        headers = {"Attest-Key": job("assertion", 1)["key_id"], "Attest-Challenge": app.post("/challenge")[1]}
        return app.post("/attest", headers, b"no proof") == (403, "malformed_object")

    assert is_answered()
    pair.silence_first()
    pair.lead_from(SECOND)
    eventually(is_answered, "verdict", TIMEOUT)
