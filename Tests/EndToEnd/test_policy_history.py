"""Changing a policy safely: what `policy apply` prints, the history, and the way back."""

import json
from pathlib import Path

from conftest import APP_ID, Mill, lines, objects
from cryptography.hazmat.primitives import serialization
from jobs import Phone, results

TYPO = APP_ID.replace("example", "exampel")


def revisions(mill: Mill) -> list[int]:
    return [entry["revision"] for entry in objects(mill.run("policy", "history", "--json").stdout)]


def new_admin(key_file: Path) -> str:
    """Writes the private key, and returns the public one."""
    key, pem = Phone().key, serialization.Encoding.PEM
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def delete_jobs(mill: Mill) -> None:
    """The mock deletes all but its last 5 MiB. A worker must be running."""
    for _ in range(3):
        mill.run("send", "--wait", stdin=("x" * 200_000 + "\n") * 10, status=1)


def test_a_typo_is_warned_of_and_rolled_back_under_the_rules_in_force(mill):
    both = [{"app_id": APP_ID, "environments": ["production", "development"]}]
    mill.init(allow_import=True, apps=both)
    dry = mill.run("policy", "apply", "--dry-run", mill.policy_file(2, allow_import=True))
    assert "drops an environment" in dry.stderr and "development" in dry.stderr
    assert revisions(mill) == [1]

    typo = mill.run("policy", "apply", mill.policy_file(5, rules=2, allow_import=True, apps=[{"app_id": TYPO}]))
    changes = ["rules: (default) -> 2", f"{TYPO}: added", f"{APP_ID}: dropped"]
    assert [line.strip() for line in typo.stdout.splitlines()] == ["From revision 1 to 5:", *changes]
    assert "drops an app" in typo.stderr and APP_ID in typo.stderr

    # The worker's first checkpoint names revision 5, so only the jobs have the first.
    worker, phone = mill.worker(), Phone()
    assert results(mill.send(phone.imported())) == ["unknown_app"]
    mill.run("policy", "rollback", 1, "--wait")
    assert results(mill.send(phone.imported(), phone.assertion(1))) == ["applied", "accepted"]
    worker.stop()

    first = (mill.folder / "policy-1.json").read_text()
    assert mill.run("policy", "show", "--revision", 1).stdout == first
    assert json.loads(mill.run("policy", "show").stdout) == json.loads(first) | {"revision": 6, "rules": 2}
    history = objects(mill.run("policy", "history", "--json").stdout)
    assert [(entry["revision"], entry["rules"], entry["offset"]) for entry in history[:2]] == [(1, 1, 0), (5, 2, 1)]
    assert history[1]["changes"] == changes
    assert f"{TYPO}: dropped" in mill.run("policy", "history").stdout
    assert "the latest is 6" in mill.run("policy", "rollback", 2, status=78).stderr

    what_if = mill.run("audit", "--policy", mill.policy_file(7, rules=2), status=1)
    assert "only because this policy does not allow imports" in what_if.stdout


def test_a_policy_that_the_workers_refused_cannot_be_rolled_back_to(mill, tmp_path):
    key_file = tmp_path / "admin.pem"
    admins = [new_admin(key_file)]
    mill.init(1, admin_keys=admins, allow_import=True)
    forged = json.dumps({"revision": 2, "apps": []})
    mill.run("send", stdin=lines({"type": "policy", "id": "forged", "partitions": 1, "policy": forged}))
    mill.run("policy", "apply", mill.policy_file(3, admin_keys=admins), "--sign", key_file)

    assert revisions(mill) == [1, 3]
    mill.run("policy", "rollback", 2, "--sign", key_file, status=78)
    assert "not_permitted" in mill.run("policy", "rollback", 1, status=78).stderr
    back = mill.run("policy", "rollback", 1, "--sign", key_file)
    assert "trusts more" in back.stderr and "allow_import" in back.stderr
    assert revisions(mill) == [1, 3, 4]


def test_the_history_outlasts_the_jobs(mill, mock_kafka):
    mill.init(1)
    worker = mill.worker()
    mill.await_verdicts()
    worker.stop()
    worker = mill.worker()
    mill.run("policy", "apply", mill.policy_file(3, rules=2), "--wait")
    # Without the jobs before it, the stale policy would look applied.
    delete_jobs(mill)
    mill.send({"type": "policy", "id": "stale", "partitions": 1, "policy": json.dumps({"revision": 2, "apps": []})})
    worker.stop()

    history = objects(mill.run("policy", "history", "--json").stdout)
    assert [(entry["revision"], "time" in entry) for entry in history] == [(1, False), (3, False)]
    assert "From revision 3 to 4" in mill.run("policy", "rollback", 1).stdout


def test_a_policy_is_dated_although_no_checkpoint_names_the_one_that_brought_its_admin(mill, mock_kafka, tmp_path):
    old, new = tmp_path / "old.pem", tmp_path / "new.pem"
    old_admins, new_admins = [new_admin(old)], [new_admin(new)]
    mill.init(1)
    worker = mill.worker()
    delete_jobs(mill)
    mill.run("policy", "apply", mill.policy_file(2, admin_keys=old_admins), "--wait")
    worker.stop()
    mill.run("policy", "apply", mill.policy_file(3, admin_keys=new_admins), "--sign", old)
    mill.run("policy", "apply", mill.policy_file(4, admin_keys=new_admins), "--sign", new)
    worker = mill.worker()
    mill.await_verdicts()
    worker.stop()

    history = objects(mill.run("policy", "history", "--json").stdout)
    assert [(entry["revision"], entry.get("offset")) for entry in history[-2:]] == [(2, 31), (4, 33)]
