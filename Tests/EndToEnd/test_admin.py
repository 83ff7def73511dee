"""init, policy, send, status, doctor and skip. What needs admin calls or compaction runs on noida-db."""

import json
import struct
import subprocess
import time

from conftest import EAGER, PROGRAM, Relay, environment, eventually, lines, objects
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from jobs import Phone, job, key_id, results
from workers import Worker

PEM = serialization.Encoding.PEM


def test_init_writes_the_policy_to_every_partition_and_show_gives_it_back(mill):
    mill.init(3)
    text = mill.policy_file().read_text()
    written = [(record.partition(), json.loads(record.value())) for record in mill.records("jobs")]
    assert [(partition, job["policy"], job["partitions"]) for partition, job in written] == [
        (p, text, 3) for p in range(3)
    ]
    assert mill.run("policy", "show").stdout == text

    mill.run("policy", "apply", mill.policy_file(2))
    assert "a later policy is in force" in mill.run("init", "--policy", mill.policy_file(1)).stderr
    assert "stale_policy" in mill.run("policy", "apply", mill.policy_file(1), status=78).stderr
    assert len(mill.records("jobs")) == 6
    assert mill.run("policy", "show", "--partition", 2).stdout == mill.policy_file(2).read_text()


def test_what_does_not_fit_is_refused_before_anything_is_written(mill):
    assert "attestmill init" in mill.run("policy", "apply", mill.policy_file(), status=78).stderr
    mill.create_topics(3)
    assert "no policy" in mill.run("policy", "show", status=78).stderr
    assert "3 partitions" in mill.run("init", "--policy", mill.policy_file(), "--partitions", 4, status=78).stderr
    assert "allow_import" in mill.run("init", "--policy", mill.policy_file(allow_imports=True), status=78).stderr
    mill.run("init", "--policy", mill.folder / "absent.json", status=66)
    mill.run("policy", "apply", mill.policy_file(), "--sign", mill.policy_file(), status=78)
    mill.run("send", mill.folder / "absent.jsonl", status=66)
    assert mill.records("jobs") == []


def test_a_signed_policy_is_applied_and_an_unsigned_one_is_not(mill):
    key, key_file = ec.generate_private_key(ec.SECP256R1()), mill.folder / "admin.pem"
    key_file.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    mill.init(admin_keys=[key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()])
    worker = mill.worker()
    for waiting in ([], ["--wait"]):
        refusal = mill.run("policy", "apply", mill.policy_file(2), *waiting, status=78).stderr
        assert "nothing was written" in refusal and "not_permitted" in refusal
    assert len(mill.records("jobs")) == 3
    mill.run("policy", "apply", mill.policy_file(3), "--wait", "--sign", key_file)
    worker.stop()
    assert json.loads(mill.run("policy", "show").stdout)["revision"] == 3


def test_waiting_for_a_policy_hears_of_a_partition_that_refuses_it(mill):
    mill.init(2)
    later = {"type": "policy", "id": "later", "partitions": 2, "policy": mill.policy_file(9).read_text()}
    mill.kafka.produce(mill.topic("jobs"), [{"partition": 1, "value": json.dumps(later)}])
    mill.worker()
    refusal = mill.run("policy", "apply", mill.policy_file(2), "--wait", status=78).stderr
    assert "partition 1" in refusal and "stale_policy" in refusal


def test_send_puts_each_job_where_javas_partitioner_would(mill):
    mill.create_topics(7)
    jobs = [job("inspect", number) for number in range(50)]
    url_safe = [one | {"key_id": one["key_id"].replace("+", "-").replace("/", "_").rstrip("=")} for one in jobs]
    mill.run("send", stdin=b"\xef\xbb\xbf" + lines(*url_safe).replace("\n", "\r\n\r\n").encode())
    places = mill.kafka.produce(mill.topic("verdicts"), [{"key": one["key_id"]} for one in jobs])
    sent = {record.key().decode(): record.partition() for record in mill.records("jobs")}
    assert sent == {one["key_id"]: partition for one, (partition, _) in zip(jobs, places, strict=True)}


def test_send_warns_of_lines_that_are_not_jobs(mill):
    mill.create_topics(1)
    log = objects(mill.run("send", stdin=lines(job("inspect", 1)) + "\n[\n]\n").stderr)
    assert [(line["lines"], line["first"]) for line in log if line["level"] == "warning"] == [(2, 3)]
    assert len(mill.records("jobs")) == 3


def test_send_gives_every_line_its_verdict_in_order(mill):
    mill.init()
    mill.worker()
    odd = [b"not json", b"\xff\xfe\xfd", b"x" * 3_000_000, b'{"type":"inspect","id":"a","key_id":"AAAA"}']
    many = [job("revoke", number) for number in range(10_000)]
    verdicts = objects(mill.run("send", "--wait", stdin=lines(*many).encode() + b"\n".join(odd), status=1).stdout)
    assert [verdict["id"] for verdict in verdicts[:-4]] == [one["id"] for one in many]
    assert results(verdicts[-4:]) == ["malformed_job", "malformed_job", "job_too_large", "malformed_job"]
    assert mill.run("send", "--wait").stdout == ""


def test_send_answers_line_by_line_and_prints_only_its_own_verdicts_once(mill):
    mill.create_topics(1)
    foreign = {"value": "someone else's", "headers": {"kafka_correlationId": "theirs"}}
    mill.kafka.produce(mill.topic("jobs"), [foreign])
    command = [PROGRAM, "send", "--wait", *mill.options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment()) as send:
        try:
            for offset in (1, 2):
                send.stdin.write(lines(job("inspect", offset)))
                send.stdin.flush()
                eventually(lambda offset=offset: len(mill.records("jobs")) > offset, "job")
                answers = [
                    {"value": json.dumps({"outcome": "applied", "offset": sent.offset()}), "headers": sent.headers()}
                    for sent in mill.records("jobs")
                ]
                mill.kafka.produce(mill.topic("verdicts"), [{"value": "?"}, {"value": None}, *answers, *answers])
                assert json.loads(send.stdout.readline())["offset"] == offset
            assert (send.communicate(timeout=60)[0], send.returncode) == ("", 0)
        finally:
            send.kill()


def test_send_finds_the_verdicts_of_jobs_that_were_acknowledged_with_no_offset(mill, mock_kafka):
    produce, duplicate_sequence_number = 0, 46

    def as_for_a_retry(api: int, version: int, answer: bytes) -> bytes:
        if api != produce:
            return answer
        # After the topic's name come the number of its partitions, the one partition, its error and its offset.
        topic = mill.topic("jobs").encode()
        error = answer.index(topic) + len(topic) + (1 if version >= 9 else 4) + 4
        return answer[:error] + struct.pack(">hq", duplicate_sequence_number, -1) + answer[error + 10 :]

    mill.init(1)
    mill.worker()
    jobs = [job("revoke", number) for number in range(2000)]
    with Relay(mock_kafka.address, amend=as_for_a_retry) as relay:
        mill.options[1] = relay.address
        verdicts = objects(mill.run("send", "--wait", stdin=lines(*jobs)).stdout)
    assert [verdict["id"] for verdict in verdicts] == [one["id"] for one in jobs]


def test_send_keeps_to_its_rate(mill):
    mill.create_topics(1)
    started = time.time() * 1000
    mill.run("send", "--rate", 20, stdin=lines(*[job("inspect", number) for number in range(41)]))
    # From before the start, since the first job can be stamped any time after its turn.
    times = [record.timestamp()[1] - started for record in mill.records("jobs")]
    assert len(times) == 41 and all(elapsed >= 50 * (number - 1) for number, elapsed in enumerate(times))


def test_waiting_ends_without_workers_or_without_a_broker(mill, mock_kafka):
    mill.init(1)
    assert "partition 0" in mill.run("send", "--wait", "--timeout", "300ms", stdin="{}", status=69).stderr
    waiting = mill.start("policy", "apply", mill.policy_file(2), "--wait", "--broker-timeout", "8s")
    waiting.await_log("wrote the policy")
    mock_kafka.go_down()
    assert waiting.process.wait(60) == 69
    assert mock_kafka.address in waiting.log


def test_a_timeout_that_comes_before_the_acknowledgement_loses_no_job(mill):
    mill.create_topics(1)
    refusal = mill.run("send", "--wait", "--timeout", "1ms", "-X", "linger.ms=2000", stdin="{}", status=69).stderr
    assert "from partition 0 in time" in refusal and "acknowledged 1 of" in refusal
    assert len(mill.records("jobs")) == 1


def test_status_shows_lag_and_revisions(mill):
    mill.init(2)
    before = objects(mill.run("status", "--json").stdout)
    assert before == [{"partition": partition, "first": 0, "next": 0, "end": 1, "lag": 1} for partition in (0, 1)]
    mill.worker()
    mill.run("policy", "apply", mill.policy_file(5), "--wait")
    assert [(row["next"], row["lag"], row["policy"]) for row in objects(mill.run("status", "--json").stdout)] == [
        (2, 0, 5)
    ] * 2
    assert "0 jobs waiting" in mill.run("status").stdout


def test_status_tells_two_workers_on_one_host_apart(full_mill):
    mill = full_mill
    mill.init(2)
    workers = [Worker(mill, *EAGER, store=name) for name in ("first", "second")]
    for worker in workers:
        worker.await_serving(1)
    rows = objects(mill.run("status", "--json").stdout)
    assert len({row["owner"] for row in rows}) == 2
    for worker in workers:
        (partition,) = worker.partitions()
        assert rows[partition]["member_id"] == worker.events("took partitions")[-1]["member_id"]


def test_doctor_names_missing_topics_a_missing_policy_and_a_wrong_partitioner(mill):
    assert mill.topic("jobs") in mill.findings(1)["topics", "problem"]
    mill.create_topics(3)
    assert ("policy", "problem") in mill.findings(1)
    mill.run("init", "--policy", mill.policy_file())
    mill.run("send", stdin=lines(job("inspect", 0)))
    assert {("connection", "ok"), ("partitions", "ok"), ("policy", "ok"), ("routing", "ok")} <= mill.findings(0).keys()
    strays = [{"key": key_id(1), "value": json.dumps(job("inspect", 1)), "partition": p} for p in range(3)]
    mill.kafka.produce(mill.topic("jobs"), strays)
    routing = mill.findings(1)["routing", "problem"]
    assert "2 of the newest 4" in routing and "murmur2_random" in routing


def test_skip_steps_over_a_policy_from_the_future_and_nothing_else(mill):
    mill.init(1)
    future = {"type": "policy", "id": "future", "partitions": 1, "policy": '{"revision":2,"rules":999,"apps":[]}'}
    mill.run("send", stdin=lines(future))
    mill.worker().await_log("attestmill skip")
    for offset in (0, 2):
        mill.run("skip", "--partition", 0, "--from", offset, "--yes", status=65)
    mill.run("skip", "--partition", 1, "--from", 1, "--yes", status=64)
    assert "upgrade" in mill.run("skip", "--partition", 0, "--from", 1, status=64).stdout
    assert not [record for record in mill.records("state") if record.key().startswith(b"G")]

    mill.run("skip", "--partition", 0, "--from", 1, "--yes")
    assert [verdict["policy"] for verdict in mill.send(job("revoke", 1))] == [1]


def test_a_state_topic_that_deletes_is_a_problem_and_no_worker_runs_on_it(full_mill):
    mill = full_mill
    mill.kafka.create_topic(mill.topic("state"), 2, {"cleanup.policy": "compact,delete"})
    mill.run("init", "--policy", mill.policy_file())
    assert "cleanup.policy=compact,delete" in mill.findings(1)["settings", "problem"]
    worker = mill.worker(*EAGER)
    assert worker.process.wait(60) == 78
    assert "cleanup.policy" in worker.log


def test_no_policy_is_written_to_enlarged_topics(full_mill):
    mill = full_mill
    mill.run("init", "--policy", mill.policy_file(), "--partitions", 2)
    for names, words in ((["jobs"], "same number"), (["verdicts", "state"], "second counter")):
        for name in names:
            mill.kafka.enlarge_topic(mill.topic(name), 3)
        assert words in mill.run("policy", "apply", mill.policy_file(2), status=78).stderr
        assert words in mill.run("init", "--policy", mill.policy_file(), status=78).stderr
        assert words in mill.findings(1)["partitions", "problem"]
    assert len(mill.records("jobs")) == 2


def test_a_wiped_worker_restores_from_a_compacted_state_topic(full_mill):
    mill, phones, rounds = full_mill, [Phone() for _ in range(10)], 4
    prompt = {"segment.ms": "100", "delete.retention.ms": "100", "min.cleanable.dirty.ratio": "0.01"}
    mill.kafka.create_topic(mill.topic("state"), 1, {"cleanup.policy": "compact"} | prompt)
    mill.run("init", "--policy", mill.policy_file(allow_import=True))
    worker = mill.worker(*EAGER, "--checkpoint-ms", 100, "-X", "client.id=first")
    mill.send(*[phone.imported() for phone in phones])
    for counter in range(1, rounds + 1):
        # Each round must replace versions that have been written, in a segment of its own.
        checkpoint = b"C" + (1 + counter * len(phones)).to_bytes(8)
        eventually(lambda key=checkpoint: key in [record.key() for record in mill.records("state")], "checkpoint")
        time.sleep(0.2)
        assert set(results(mill.send(*[phone.assertion(counter) for phone in phones]))) == {"accepted"}
    assert objects(mill.run("status", "--json").stdout)[0]["owner"].startswith("first@")
    worker.stop()

    def is_compacted() -> bool:
        records = mill.records("state")
        return records[-1].offset() + 1 - len(records) >= len(phones)

    eventually(is_compacted, "compaction", 120)
    verdicts_before = len(mill.records("verdicts"))
    mill.worker(*EAGER, store="empty")
    verdicts = mill.send(*[phone.assertion(counter) for counter in (rounds, rounds + 1) for phone in phones])
    assert results(verdicts) == ["counter_replayed"] * len(phones) + ["accepted"] * len(phones)
    assert len(mill.records("verdicts")) == verdicts_before + len(verdicts), "it replayed the jobs"
