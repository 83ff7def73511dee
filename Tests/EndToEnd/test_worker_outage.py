"""The broker goes away, or withholds the jobs."""

import contextlib
import re

import pytest
from conftest import EAGER, Mill, MockKafka, Relay, eventually, lines, objects
from jobs import assert_one_verdict_for_each_job, honest_traffic, job
from workers import Worker


def test_an_outage_fails_readiness_but_not_liveness_and_is_waited_out(mill, mock_kafka):
    mill.init(2, allow_import=True)
    mock_kafka.go_down()
    worker = Worker(mill, "--checkpoint-ms", 200)
    worker.daemon.await_log("waiting for a broker")
    assert (worker.get("/livez")[0], worker.get("/readyz")[0]) == (200, 503)
    mock_kafka.come_up()
    worker.await_serving(2)

    with honest_traffic(mill):
        eventually(lambda: worker.metric("verdicts_total", outcome="accepted") > 50, "traffic")
        mock_kafka.go_down()
        worker.await_unready("broker")
        eventually(
            lambda: worker.events("out of the group; serving on until it has joined again"), "end of the session"
        )
        eventually(lambda: worker.metric("broker_reachable") == 0, "metric of the outage")
        assert worker.get("/livez")[0] == 200
        mock_kafka.come_up()
        worker.await_serving(2)
    assert_one_verdict_for_each_job(mill)
    assert len(objects(worker.daemon.log)) < 100


def test_a_worker_stops_during_an_outage_and_loses_nothing(mill, mock_kafka):
    mill.init(1)
    worker = Worker(mill, "--checkpoint-ms", 3_600_000)
    mill.send(job("revoke", 1))
    mock_kafka.go_down()
    worker.await_unready("broker")
    worker.stop()
    waiting = Worker(mill)
    waiting.daemon.await_log("waiting for a broker")
    waiting.stop()
    mock_kafka.come_up()
    Worker(mill)
    assert mill.send(job("inspect", 1))[0]["status"] == "revoked"


def test_a_partition_that_cannot_be_read_is_not_ready(mill, mock_kafka):
    fetch, topic_authorization_failed = 1, 29
    mill.init(1)
    is_refusing = False

    def refuse(api: int, version: int, answer: bytes) -> bytes:
        """The partition's error code comes after the topic's name, the count of partitions and its own number."""
        name = mill.topic("jobs").encode()
        if api != fetch or not is_refusing or name not in answer:
            return answer
        assert version <= 11
        place = answer.index(name) + len(name) + 8
        return answer[:place] + topic_authorization_failed.to_bytes(2) + answer[place + 2 :]

    def offer_old_fetches(api: int, version: int, answer: bytes) -> bytes:
        """From version 12 on, a fetch has another layout."""
        api_versions = 18
        if api != api_versions:
            return refuse(api, version, answer)
        return re.sub(rb"\x00\x01\x00\x00\x00[\x0c-\x20]", b"\x00\x01\x00\x00\x00\x0b", answer, count=1)

    with Relay(mock_kafka.address, amend=offer_old_fetches) as relay:
        mill.options[1] = relay.address
        worker = Worker(mill).await_serving(1)
        mill.options[1] = mock_kafka.address
        is_refusing = True
        worker.daemon.await_log("trouble reading")
        mill.run("send", stdin=lines(job("revoke", 1)))
        assert "authorization failed" in worker.await_unready("partition 0 cannot be read")
        assert worker.get("/livez")[0] == 200
        is_refusing = False
        assert mill.send(job("inspect", 1))[0]["status"] == "revoked"
        worker.await_serving(1)


def test_a_partition_whose_verdicts_have_no_leader_is_not_ready(mill, mock_kafka):
    mill.init(2)
    worker, verdicts = Worker(mill).await_serving(2), mill.topic("verdicts").encode()
    assert mock_kafka.control("partition_set_leader", verdicts, 1, -1) == 0
    mill.run("send", stdin=lines(*[job("revoke", number) for number in range(20)]))
    assert "partition 0" not in worker.await_unready("partition 1 cannot be answered")
    assert worker.get("/livez")[0] == 200
    assert mock_kafka.control("partition_set_leader", verdicts, 1, 1) == 0
    worker.await_serving(2)
    assert_one_verdict_for_each_job(mill)


def test_a_deleted_jobs_topic_is_not_ready(full_mill):
    mill = full_mill
    mill.init(1)
    worker = Worker(mill, *EAGER).await_serving(1)
    mill.kafka.delete_topic(mill.topic("jobs"))
    worker.await_unready(f"{mill.topic('jobs')} does not exist")


@pytest.mark.parametrize(("brokers", "kibibytes"), [(1, 96), (2, 48), (5, 32)])
def test_the_fewer_brokers_there_are_the_more_jobs_are_fetched_from_each(tmp_path, brokers, kibibytes):
    with contextlib.closing(MockKafka(brokers)) as kafka, contextlib.closing(Mill(kafka, tmp_path)) as mill:
        mill.init(1)
        mill.worker("-X", "debug=conf").await_log(f"fetch.max.bytes = {kibibytes << 10}")


def test_a_worker_takes_a_smaller_fetch_than_its_own(mill):
    mill.init(1)
    Worker(mill, "-X", "fetch.max.bytes=32768").await_serving(1)
    assert mill.send(job("revoke", 1))[0]["outcome"] == "applied"
