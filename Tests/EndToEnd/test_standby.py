"""A standby beside an owner. How long jobs wait is for benchmarks/pause.py."""

import json

from conftest import eventually, objects
from jobs import assert_one_verdict_for_each_job, honest_traffic, job
from workers import Worker


def test_a_standby_is_silent_until_the_owner_dies_and_again_when_one_is_back(mill):
    mill.init(2, allow_import=True)
    owner = Worker(mill, "--checkpoint-ms", 200).await_serving(2)
    standby = Worker(mill, "--standby", "--takeover-ms", 3000, "--checkpoint-ms", 200, store="standby")

    def await_state(state):
        eventually(lambda: standby.metric("standby_state", state=state) == 2, f"standby that is {state}")

    def shown():
        return [
            (row.get("standby_answering"), row.get("standby_takeovers"))
            for row in objects(mill.run("status", "--json").stdout)
        ]

    with honest_traffic(mill):
        await_state("silent")
        assert standby.get("/readyz")[0] == 200
        eventually(lambda: owner.metric("verdicts_total") > 200, "traffic")
        assert standby.metric("verdicts_total") == 0
        assert "attestmill_partition_" not in standby.get("/metrics")[1]

        owner.kill()
        await_state("answering")
        eventually(lambda: shown() == [(True, 1)] * 2, "takeovers in the status")
        assert standby.metric("verdicts_total", outcome="accepted") > 0

        Worker(mill, store="new").await_serving(2)
        await_state("silent")
    assert standby.metric("verdicts_diverged_total") == 0
    assert_one_verdict_for_each_job(mill)
    standby.stop()
    mill.run("audit")


def test_a_standby_sends_the_replies_of_the_verdicts_that_it_held(mill):
    mill.init(1)
    headers = {"kafka_replyTopic": mill.topic("replies"), "kafka_correlationId": "7"}
    mill.kafka.produce(mill.topic("jobs"), [{"value": json.dumps(job("inspect", 1)), "headers": headers}])
    Worker(mill, "--standby")
    [reply] = eventually(lambda: mill.records("replies"), "reply")
    assert json.loads(reply.value())["reason"] == "unknown_key"
    assert reply.headers() == [("kafka_correlationId", b"7")]


def test_a_verdict_that_differs_is_counted_and_logged(mill):
    mill.init(1)
    standby = Worker(mill, "--standby", "--takeover-ms", 3_600_000)
    eventually(lambda: standby.get("/readyz")[0] == 200, "readiness")
    mill.kafka.produce(mill.topic("verdicts"), [{"value": '{"outcome":"accepted","partition":0,"offset":0}'}])
    eventually(lambda: standby.metric("verdicts_diverged_total") == 1, "count of the difference")
    [error] = (line for line in objects(standby.daemon.log) if line["level"] == "error")
    assert (error["partition"], error["offset"]) == (0, 0)
    assert "outcome" in error["members"].split(",")
