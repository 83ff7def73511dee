"""The steps for losing a region in docs/recovery.md, between two mock brokers."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

from conftest import Mill, MockKafka, attestmill, lines, objects
from jobs import Phone, results

GUIDE = (Path(__file__).parents[2] / "docs/recovery.md").read_text()


def mirror(source: Mill, target: Mill, *topics: str) -> None:
    """Copies each topic whole. A second copy repeats the first, as a restarted mirror may, and so moves offsets."""
    for name in topics:
        records = [
            {"partition": one.partition(), "key": one.key(), "value": one.value(), "timestamp": one.timestamp()[1]}
            for one in source.records(name)
        ]
        target.kafka.produce(target.topic(name), records)


def jobs_to_send_again(copy: Mill) -> str:
    """The guide's jq program, over what `kcat -J` prints."""
    (program,) = re.findall(r"jq -c '(.*?)'", GUIDE, re.DOTALL)
    records = [
        {
            "partition": one.partition(),
            "offset": one.offset(),
            "ts": one.timestamp()[1],
            "payload": one.value().decode(),
        }
        for one in copy.records("jobs")
    ]
    return subprocess.run(
        ["jq", "-c", program], input=lines(*records), capture_output=True, text=True, check=True
    ).stdout


def test_only_what_the_mirror_missed_is_lost(mill, mock_kafka, tmp_path):
    policy = json.loads(attestmill("fake", "policy", "--ca", tmp_path / "ca").stdout) | {"allow_import": True}
    attested, first, second = objects(
        attestmill("fake", "jobs", "--ca", tmp_path / "ca", "--phones", 1, "--assertions", 2).stdout
    )
    quiet, busy, banned, late_ban, lost_ban, lost_key = (Phone() for _ in range(6))
    in_state, in_jobs, lost = ([phone.assertion(counter) for phone in (quiet, busy)] for counter in (1, 2, 3))

    with contextlib.closing(MockKafka()) as elsewhere, contextlib.closing(Mill(elsewhere, tmp_path)) as recovered:
        copy = Mill(elsewhere, tmp_path)
        copy.create_topics()
        mill.init(**policy)
        worker = mill.worker()
        mill.send(*[phone.imported() for phone in (quiet, busy, banned, late_ban, lost_ban)])
        mill.send(*in_state, banned.job("revoke"))
        mill.run("send", stdin="not a job\n")
        worker.stop()
        mirror(mill, copy, "state", "receipts", "jobs")

        worker = mill.worker()
        assert results(mill.send(*in_jobs, attested, first, late_ban.job("revoke"))) == ["accepted"] * 4 + ["applied"]
        mirror(mill, copy, "jobs")
        assert results(mill.send(*lost, lost_ban.job("revoke"), lost_key.imported()))[:2] == ["accepted"] * 2
        worker.stop()
        mock_kafka.go_down()

        # Steps 2 to 4.
        recovered.init(5, **policy)
        recovered.start("worker", "--store", tmp_path / "recovered")
        recovered.run("send", "--wait", stdin=copy.run("keys", "export", "--state-only").stdout)
        recovered.run("send", "--wait", stdin=jobs_to_send_again(copy), status=1)
        recovered.run(
            "policy", "apply", "--wait", recovered.policy_file(**policy | {"revision": 2, "allow_import": False})
        )

        assert results(recovered.send(*in_state, *in_jobs, first)) == ["counter_replayed"] * 5
        assert results(recovered.send(second, banned.assertion(1), late_ban.assertion(1))) == [
            "accepted",
            "key_revoked",
            "key_revoked",
        ]
        # What the guide says is lost.
        assert results(recovered.send(lost[0], lost[0] | {"id": "again"})) == ["accepted", "counter_replayed"]
        assert results(recovered.send(busy.assertion(4), lost[1])) == ["accepted", "counter_stale"]
        assert results(recovered.send(lost_ban.assertion(1), lost_key.assertion(1))) == ["accepted", "unknown_key"]

        mock_kafka.come_up()
        recovered.run("policy", "apply", recovered.policy_file(**policy | {"revision": 3}))
        recovered.run("send", "--wait", stdin=mill.run("keys", "export").stdout, status=1)
        assert results(recovered.send(lost_ban.assertion(2), lost_key.assertion(1))) == ["key_revoked", "accepted"]
        recovered.run("audit")
