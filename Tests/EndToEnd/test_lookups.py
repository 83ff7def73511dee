"""`verdicts`, `keys list`, and the key commands on an account or a list."""

import json
import time
from datetime import UTC, datetime, timedelta

from conftest import APP_ID, Mill, attestmill, eventually, lines, objects
from jobs import Phone, base64_of, key_id, results


def printed(mill: Mill, *words: object, **how: object) -> list[dict]:
    return objects(mill.run(*words, **how).stdout)


def days_ago(days: int) -> str:
    return (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def test_a_support_case_from_the_complaint_to_the_erasure(mill, tmp_path):
    mill.init(rules=2, allow_import=True)
    mill.worker()
    phone, tablet, other = Phone(), Phone(), Phone()
    ann = {"subject": "ann"}
    *_, replayed = mill.send(
        phone.imported() | ann,
        tablet.imported() | ann,
        other.imported() | {"subject": "bob"},
        phone.assertion(1) | ann,
        phone.assertion(1) | ann,
    )
    repeat = {"partition": replayed["partition"], "value": json.dumps(replayed)}
    mill.kafka.produce(mill.topic("verdicts"), [repeat])

    story = printed(mill, "verdicts", "--subject", "ann", "--since", "1h")
    assert sorted(results(story)) == ["accepted", "applied", "applied", "counter_replayed"]
    assert printed(mill, "verdicts", "--key", phone.key_id, "--outcome", "rejected") == [replayed]
    assert printed(mill, "verdicts", "--subject", "ann", "--until", "1h") == []
    mill.run("archive", tmp_path / "archive")
    archived = ("verdicts", "--from-archive", tmp_path / "archive")
    assert objects(attestmill(*archived, "--id", replayed["id"]).stdout) == [replayed]
    segment = tmp_path / "archive/partition-0000/verdicts-00000001.segment"
    segment.write_bytes(segment.read_bytes()[:-1])
    attestmill(*archived, status=65)
    segment.unlink()
    assert "lacks a segment" in attestmill(*archived).stderr

    # A variable that is set for `keys export` must not choose whose keys are revoked.
    mill.run("keys", "revoke", env={"ATTESTMILL_SUBJECT": "bob"}, status=64)
    assert "no key has the subject 'an'" in mill.run("keys", "revoke", "--subject", "an", status=1).stderr
    revoked = mill.run("keys", "revoke", "--subject", "ann", "--note", 'stolen, "case" 7')
    assert {verdict["key_id"] for verdict in objects(revoked.stdout)} == {phone.key_id, tablet.key_id}
    assert [verdict["context"] for verdict in objects(revoked.stdout)] == [{"note": 'stolen, "case" 7'}] * 2
    assert "unknown" not in revoked.stderr
    assert key_id(1) in mill.run("keys", "revoke", key_id(1)).stderr

    mill.run("keys", "reinstate", "-", stdin=phone.key_id)
    proofs = [phone.assertion(1) | ann, phone.assertion(2) | ann, tablet.assertion(1) | ann]
    assert results(mill.send(*proofs)) == ["counter_replayed", "accepted", "key_revoked"]

    mill.run("keys", "erase", "--subject", "ann")
    assert printed(mill, "keys", "list", "--subject", "ann") == []
    assert len(printed(mill, "keys", "list", "--status", "erased")) == 2
    assert results(mill.send(other.assertion(1) | {"subject": "bob"})) == ["accepted"]


def test_idle_keys_are_erased_and_a_tables_times_survive_an_export(mill):
    mill.init(rules=2, allow_import=True)
    worker = mill.worker()
    dead, busy, woken, unreadable, undated = (Phone() for _ in range(5))
    old, recent = days_ago(500), days_ago(3)
    uses = {dead: old, busy: recent, woken: old, unreadable: "yesterday", undated: ""}
    rows = "".join(f"{base64_of(phone.point)},5,{old},{used}\n" for phone, used in uses.items())
    table = ("--app-id", APP_ID, "--environment", "production", "-")
    imported = mill.run("keys", "import", "--wait", *table, stdin="public_key,counter,created_at,last_seen\n" + rows)
    assert ":5: warning: 'yesterday' in 'last_seen'" in imported.stderr
    worker.stop()
    # No worker has decided this job, and it counts all the same.
    mill.run("send", stdin=lines(woken.assertion(6)))

    idle = mill.run("keys", "list", "--idle", "400d")
    assert {key["key_id"] for key in objects(idle.stdout)} == {dead.key_id, undated.key_id}
    assert '"keys":1' in idle.stderr and "without the time of their last use" in idle.stderr
    exported = {one["key_id"]: one for one in printed(mill, "keys", "export")}[busy.key_id]
    assert (exported["received_at"], exported["last_used_at"]) == (old, recent)

    sent = len(mill.records("jobs"))
    assert "line 2 of" in mill.run("keys", "erase", "-", stdin=idle.stdout[:-9], status=65).stderr
    mill.run("keys", "erase", "-", stdin="")
    assert len(mill.records("jobs")) == sent
    mill.worker()
    assert results(printed(mill, "keys", "erase", "-", stdin=idle.stdout)) == ["applied"] * 2
    assert printed(mill, "keys", "list", "--idle", "400d") == []


def test_rules_1_take_a_table_without_its_last_use_and_reinstate_nothing(mill):
    mill.init(allow_import=True)
    mill.worker()
    phone, old = Phone(), days_ago(30)
    row = {"public_key": base64_of(phone.point), "counter": 1, "createdAt": old, "lastUsedAt": old}
    table = ("--app-id", APP_ID, "--environment", "production", "-")
    assert "Left out: last_used_at" in mill.run("keys", "import", "--wait", *table, stdin=lines(row)).stderr
    [key] = printed(mill, "keys", "list")
    assert key["registered_at"] == old and "last_used_at" not in key
    assert "rules 2" in mill.run("keys", "reinstate", phone.key_id, status=1).stderr


def test_no_key_is_listed_of_a_partition_that_cannot_be_brought_up_to_date(mill):
    mill.init(1, allow_import=True)
    worker = mill.worker()
    mill.send(Phone().imported())
    worker.stop()
    later = {"type": "policy", "id": "later", "partitions": 1, "policy": json.dumps({"revision": 2, "rules": 99})}
    mill.run("send", stdin=lines(later))
    refused = mill.run("keys", "list", status=65)
    assert refused.stdout == "" and "--state-only" in refused.stderr
    assert len(printed(mill, "keys", "list", "--state-only")) == 1


def verdict_record(offset: int, hours_ago: float, **members: object) -> dict[str, object]:
    verdict = {"outcome": "rejected", "partition": 0, "offset": offset} | members
    return {"partition": 0, "value": json.dumps(verdict), "timestamp": int((time.time() - 3600 * hours_ago) * 1000)}


def test_a_period_is_found_on_a_broker_with_a_time_index(full_mill):
    full_mill.create_topics(2)
    old = {"partition": 0, "value": "junk", "timestamp": verdict_record(0, 5)["timestamp"]}
    full_mill.kafka.produce(full_mill.topic("verdicts"), [old, *(verdict_record(n, 4.5 - n) for n in range(1, 5))])
    for period, offsets in [(("3h",), [2, 3, 4]), (("3h", "--until", "1h"), [2, 3]), (("1m",), [])]:
        assert [one["offset"] for one in printed(full_mill, "verdicts", "--since", *period)] == offsets
    assert "no verdict" in full_mill.run("verdicts").stderr


def test_following_goes_on_through_an_outage_and_ends_at_a_signal(mill, mock_kafka):
    mill.create_topics(2)
    topic = mill.topic("verdicts")
    mock_kafka.produce(topic, [verdict_record(0, 2), verdict_record(1, 0), verdict_record(2, 0, outcome="applied")])
    follower = mill.start("verdicts", "--follow", "--since", "1h", "--outcome", "rejected")

    def followed() -> list[int]:
        return [one["offset"] for one in objects(follower.log.rpartition("\n")[0]) if "outcome" in one]

    eventually(followed, "verdict")
    mock_kafka.go_down()
    mock_kafka.come_up()
    mock_kafka.produce(topic, [verdict_record(1, 0), verdict_record(3, 0)])
    eventually(lambda: 3 in followed(), "later verdict")
    follower.stop()
    assert followed() == [1, 3]


def test_a_filter_that_could_match_nothing_is_refused():
    assert "such as bad_signature" in attestmill("verdicts", "--reason", "bad_signatur", status=64).stderr
    attestmill("verdicts", "--follow", "--until", "1h", status=64)
    assert "a duration" in attestmill("keys", "list", "--idle", "400", status=64).stderr
    assert "only one of" in attestmill("keys", "erase", "--subject", "ann", key_id(1), status=64).stderr
    assert "--note" in attestmill("keys", "revoke", "--note", "x" * 1024, key_id(1), status=64).stderr
