"""Every release gives the verdicts in Tests/Samples/rules-*, byte for byte but for the wording of `detail`.

If a comparison fails, mend the program or give the change a new `rules` number. The samples never change.

A folder with `policy.json` and `jobs.jsonl` is one run of `verify`. `rules-1/worker` has Kafka records, for what
`verify` cannot show: a wrong partition, a missing policy, and jobs whose time is their record's.
"""

import json
import re
from pathlib import Path

import pytest
from conftest import Mill, attestmill, objects

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "Tests/Samples"
STORIES = sorted(str(path.parent.relative_to(CORPUS)) for path in CORPUS.glob("rules-*/*/jobs.jsonl"))
WORKER = "rules-1/worker"
DETAIL = re.compile(r'"detail":"(?:[^"\\]|\\.)+"')

each_crypto = pytest.mark.parametrize("crypto", ["auto", "openssl"])


def assert_frozen(found: list[str], story: str) -> None:
    """Compares text, so the order of members and the spelling of values count too."""
    frozen = (CORPUS / story / "verdicts.jsonl").read_text(encoding="utf-8").splitlines()
    for verdict, expected in zip(found, frozen, strict=True):
        assert DETAIL.sub('"detail":…', verdict) == DETAIL.sub('"detail":…', expected)


def worker_verdicts(mill: Mill, crypto: str) -> list[str]:
    records = objects((CORPUS / WORKER / "records.jsonl").read_text(encoding="utf-8"))
    for record in records:
        if record["value"] is not None:
            # A lone surrogate stands for a byte that is not UTF-8. Spaces make a job as large as it is said to be.
            record["value"] = record["value"].encode(errors="surrogateescape").ljust(record.pop("padded_to", 0))
    mill.create_topics(partitions=2)
    mill.kafka.produce(mill.topic("jobs"), records)
    mill.worker("--crypto", crypto)
    mill.await_verdicts()
    # A verdict may come twice, with the same bytes.
    return list(dict.fromkeys(record.value().decode() for record in mill.records("verdicts")))


def listed_in_reference(heading: str) -> set[str]:
    """The names in the first column of the table under this heading."""
    reference = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("jobs.md", "verdicts.md"))
    section = reference.split(f"\n## {heading}\n")[1].split("\n#")[0]
    rows = section.split("\n|---")[1]
    return set(re.findall(r"^\| `(\w+)` \|", rows, re.MULTILINE))


@each_crypto
@pytest.mark.parametrize("story", STORIES)
def test_verify_gives_the_frozen_verdicts(story, crypto):
    folder = CORPUS / story
    done = attestmill("verify", "--crypto", crypto, "--policy", folder / "policy.json", folder / "jobs.jsonl", status=1)
    assert_frozen(done.stdout.splitlines(), story)


@each_crypto
@pytest.mark.usefixtures("mock_kafka")  # A real broker may delete records with such old timestamps.
def test_a_worker_gives_the_frozen_verdicts(mill, crypto):
    assert_frozen(worker_verdicts(mill, crypto), WORKER)


def test_the_corpus_has_every_type_outcome_reason_and_flag():
    texts = [(CORPUS / story / "verdicts.jsonl").read_text(encoding="utf-8") for story in [*STORIES, WORKER]]
    verdicts = objects("".join(texts))
    members = json.loads((ROOT / "schemas/verdict.schema.json").read_text())["properties"]
    values = json.loads((ROOT / "schemas/values.schema.json").read_text())["definitions"]

    # An invalid job may never have reached its type's rules.
    types = {verdict["type"] for verdict in verdicts if verdict["outcome"] != "invalid"}
    outcomes = {verdict["outcome"] for verdict in verdicts}
    reasons = {verdict["reason"] for verdict in verdicts if "reason" in verdict}
    flags = {flag for verdict in verdicts for flag in verdict.get("flags", [])}

    assert types == listed_in_reference("Types") == set(values["jobType"]["enum"])
    assert outcomes == listed_in_reference("Outcomes") == set(members["outcome"]["enum"])
    assert reasons == listed_in_reference("Reasons") == set(members["reason"]["examples"])
    assert flags == listed_in_reference("Flags") == set(members["flags"]["items"]["examples"])
