"""Rules 2 in a pool: the rise from rules 1, and what the audit, the metrics and `explain` make of them."""

import json
import shutil

from conftest import APP_ID, attestmill, eventually, free_port, lines, objects
from jobs import Phone, base64_of, results
from probes import get
from served import fake

AT_NOON = {"received_at": "2026-11-02T12:00:00Z"}


def limited(**more: object) -> list[dict[str, object]]:
    return [{"app_id": APP_ID, "max_uses_per_hour": 2} | more]


def key_formats(mill) -> set[int]:
    return {record.value()[0] for record in mill.records("state") if record.key()[:1] == b"K" and record.value()}


def test_a_pool_writes_the_first_format_until_it_rises_and_then_keeps_what_it_gains(mill):
    mill.init(allow_import=True)
    worker, busy, revoked = mill.worker(), Phone(), Phone()
    before = mill.send(
        *(busy.imported(), busy.assertion(1) | AT_NOON),
        *(revoked.imported(), revoked.job("revoke"), revoked.job("reinstate")),
    )
    assert results(before) == ["applied", "accepted", "applied", "applied", "malformed_job"]
    worker.stop()
    assert key_formats(mill) == {1}

    worker = mill.worker()
    mill.run("policy", "apply", mill.policy_file(2, rules=2, apps=limited()), "--wait")
    after = mill.send(busy.assertion(2) | AT_NOON, revoked.job("reinstate"), revoked.job("revoke") | AT_NOON)
    assert [after[0]["uses_this_hour"], after[1]["previous_status"]] == [1, "revoked"]
    assert "stale_policy" in mill.run("policy", "apply", mill.policy_file(3), status=78).stderr
    worker.stop()
    assert 2 in key_formats(mill)

    shutil.rmtree(mill.folder / "store")
    mill.worker()
    restored = mill.send(busy.assertion(3) | AT_NOON, busy.assertion(4) | AT_NOON, revoked.job("inspect"))
    assert results(restored) == ["accepted", "rate_limited", "applied"]
    assert restored[2]["revoked_at"] == "2026-11-02T12:00:00.000Z"
    mill.run("audit", "--write-snapshot", mill.folder / "snapshot")
    assert results(mill.send(busy.assertion(5) | AT_NOON)) == ["rate_limited"]
    mill.run("audit", "--from-snapshot", mill.folder / "snapshot")


def test_a_what_if_tries_a_rate_limit_on_a_history_of_rules_1(mill):
    mill.init(allow_import=True)
    mill.worker()
    phone, report = Phone(), mill.folder / "report.html"
    mill.send(phone.imported(), *[phone.assertion(counter) | AT_NOON for counter in range(1, 6)])
    what_if = mill.policy_file(2, rules=2, allow_import=True, apps=limited())
    *_, totals = objects(mill.run("audit", "--json", "--policy", what_if, "--report", report, status=1).stdout)
    (change,) = totals["changes"]["by_app"]
    assert (change["app_id"], change["reason"], change["jobs"]) == (APP_ID, "rate_limited", 3)
    assert "under rules 2" in report.read_text() and "used too often" in report.read_text()


def test_forgeries_and_flags_are_counted_by_app(mill):
    mill.init(rules=2, allow_import=True, apps=limited(report_only=["rate_limited"]))
    port, phone = free_port(), Phone()
    mill.worker("--http", f"127.0.0.1:{port}")
    forged = phone.assertion(9) | {"challenge": base64_of(bytes(16))}
    mill.send(phone.imported(), forged, *[phone.assertion(counter) | AT_NOON for counter in range(1, 6)])
    samples = {
        f'attestmill_app_verdicts_total{{app_id="{APP_ID}",outcome="rejected",reason="bad_signature"}} 1',
        f'attestmill_app_flags_total{{app_id="{APP_ID}",flag="rate_limited"}} 3',
    }
    eventually(lambda: samples <= set(get(port, "/metrics")[1].splitlines()), "counts by app")


def test_explain_goes_by_the_policys_rules_and_says_when_later_ones_would_help(tmp_path):
    env, challenge = {"ATTESTMILL_CA": str(tmp_path / "ca")}, ("--challenge", base64_of(bytes(range(16))))
    for rules in (1, 2):
        (tmp_path / f"{rules}.json").write_text(json.dumps(fake("policy", "--rules", rules, env=env)))

    def explained(rules: int, *words: object, status: int) -> str:
        job = lines(fake("attestation", *challenge, *words, env=env))
        attestmill("verify", "--policy", tmp_path / f"{rules}.json", stdin=job, status=status)
        return attestmill("explain", "--policy", tmp_path / f"{rules}.json", stdin=job, status=status).stdout

    nested = ("--client-data", json.dumps({"signed": {"nonce": challenge[1]}}))
    hashed = ("--client-data-hash", base64_of(bytes(32)))
    assert '"rules": 2' in explained(1, *nested, status=1)
    explained(2, *nested, status=0)
    assert '"challenge_checked": true' in explained(2, *hashed, status=1)
    assert "vouches" in explained(2, *hashed, "--challenge-checked", status=0)
    assert "malformed_job" in explained(1, *hashed, "--challenge-checked", status=1)


def test_a_policy_file_is_told_which_rules_it_needs(tmp_path):
    (tmp_path / "policy.json").write_text(json.dumps({"revision": 1, "apps": limited()}))
    assert 'It needs "rules": 2.' in attestmill("policy", "check", tmp_path / "policy.json", status=78).stderr
