"""Partitions change hands."""

import signal

from conftest import Relay, eventually
from jobs import assert_one_verdict_for_each_job, honest_traffic
from workers import Worker


def test_handovers_with_no_draining_move_only_what_they_must_and_repeat_no_verdict(mill):
    mill.init(4, allow_import=True)
    never = ("--checkpoint-ms", 3_600_000, "--drain-ms", 0)
    # With a thread for each partition, none is moved between threads, however many cores there are.
    first = Worker(mill, *never, "--threads", 4).await_serving(4)
    mill.await_verdicts()
    with honest_traffic(mill):
        second = Worker(mill, *never, store="second").await_serving(2)
        moved = second.partitions()
        assert first.partitions() == {0, 1, 2, 3} - moved
        second.stop()
        first.await_serving(4)
    first.stop()
    assert sorted(event["partition"] for event in first.events("serving a partition")[4:]) == sorted(moved)
    assert "rebuil" not in first.daemon.log
    assert len(mill.records("verdicts")) == len(mill.records("jobs"))


def test_a_worker_serves_what_it_has_given_up_until_the_next_owner_has_caught_up(mill):
    mill.init(4, allow_import=True)
    patient = ("--drain-ms", 3_600_000)
    first = Worker(mill, *patient).await_serving(4)
    with honest_traffic(mill):
        second = Worker(mill, *patient, store="second")
        eventually(lambda: first.metric("partition_draining") == 2, "draining after a join")
        assert first.partitions() == {0, 1, 2, 3}
        first.await_serving(2)
        assert len(second.partitions()) == 2
        first.stop()
        assert second.partitions() == {0, 1, 2, 3}
    # It holds every partition, so it has nobody to wait for.
    second.stop()
    assert not second.events("draining partitions")
    assert_one_verdict_for_each_job(mill)


def test_a_second_signal_ends_the_draining_with_a_checkpoint(mill):
    mill.init(2)
    first, second = (Worker(mill, "--drain-ms", 3_600_000, "--checkpoint-ms", 3_600_000, store=name) for name in "ab")
    first.await_serving(1)
    second.await_serving(1).daemon.process.send_signal(signal.SIGSTOP)
    (held,) = first.partitions()
    drains = len(first.events("draining partitions"))
    first.daemon.process.send_signal(signal.SIGINT)
    eventually(lambda: len(first.events("draining partitions")) > drains, "draining")
    [(_, offset)] = mill.kafka.produce(mill.topic("jobs"), [{"partition": held, "value": "not json"}])
    mill.await_verdicts()

    first.daemon.process.send_signal(signal.SIGINT)
    assert first.daemon.process.wait(60) == 0
    checkpoint = b"C" + (offset + 1).to_bytes(8)
    assert any(record.key() == checkpoint for record in mill.records("state") if record.partition() == held)


def test_a_killed_workers_jobs_are_decided_again_alike(mill):
    mill.init(4, allow_import=True)
    first = Worker(mill, "--checkpoint-ms", 3_600_000).await_serving(4)
    with honest_traffic(mill):
        eventually(lambda: len(mill.records("verdicts")) > 80, "traffic")
        first.kill()
        Worker(mill, store="second").await_serving(4)
    assert len(mill.records("verdicts")) > len(mill.records("jobs")) + 50
    assert_one_verdict_for_each_job(mill)


def test_a_static_member_names_itself_and_keeps_its_place_when_it_stops(mock_kafka, mill):
    """The mock gives a static member no rights, so this checks what a real broker would be told."""
    join_group, leave_group = 11, 13
    mill.init(1)
    requests: list[tuple[int, bytes]] = []
    with Relay(mock_kafka.address, intercept=lambda api, _, body: requests.append((api, body))) as relay:
        mill.options[1] = relay.address
        static = Worker(mill, "-X", "group.instance.id=pod-0")
        eventually(lambda: static.metric("verdicts_total"), "verdict of the policy, which the checkpoint is to cover")
        static.stop()
        assert {b"pod-0" in body for api, body in requests if api == join_group} == {True}
        assert leave_group not in dict(requests)
        assert [record.key()[:1] for record in mill.records("state")] == [b"P", b"C"]
        Worker(mill).await_serving(1).stop()
        assert leave_group in dict(requests)
