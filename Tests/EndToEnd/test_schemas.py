"""schemas/ against the program: they must take all that it writes, and agree with it on what it reads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import yaml
from conftest import APP_ID, PROGRAM, Daemon, attestmill, eventually, lines, objects
from cryptography.hazmat.primitives import serialization
from jobs import Phone, base64_of, job, key_id, results
from jsonschema import Draft7Validator
from mock_apple import TEAM_ID
from referencing import Registry
from referencing.jsonschema import DRAFT7
from served import Served, fake

Json = dict[str, Any]
FOLDER = Path(__file__).parents[2] / "schemas"
FILES = {path.name: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
ASYNCAPI = yaml.safe_load((FOLDER / "asyncapi.yaml").read_text())
REGISTRY = Registry().with_resources((name, DRAFT7.create_resource(schema)) for name, schema in FILES.items())

TIME = "2026-10-12T06:20:14Z"
# Every member is given each of these: all the kinds of JSON, and both sides of each limit.
VALUES = [
    *(None, True, 1.5, {}, {"other": 1}, [], [None], [""], [4], [-1], ["production"], ["test_root"], ["app_store"]),
    *(["bad_receipt"], ["imported"], ["bad_signature"], ["risk_too_high"], ["rate_limited"], False),
    *(-1, 0, 1, 2, 64, 65, 2**18, 2**18 + 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**53 - 1, 2**53),
    *(1577836799999, 1577836800000, 253402300799999, 253402300800000),
    *("", "A", "AQ==", "-_8", "AQ\r\nID", "A=QI", "AQ===", "no base64", "development", "Production", "optional"),
    *(key_id(1).rstrip("="), key_id(1) + "\n", "A" * 42, "A" * 44, "A" * 64, "." * 64, "." * 65),
    *("." * 128, "." * 129, "a." + "b" * 254, "a." + "b" * 255, "a.b", "a.", ".b", "a.*", "a. b", "1.20.3", "1..2"),
    *(TIME, "2026-10-12t06:20:60.123456+05:30", TIME[:-1], TIME.replace("T", " "), TIME.replace("2026", "2019")),
    *(TIME[:-1] + offset for offset in ("+01", "-0130", "+1", "+013", "+01:", "+0160")),
]


def validator(name: str) -> Draft7Validator:
    return Draft7Validator(FILES[f"{name}.schema.json"], registry=REGISTRY)


def validate_written(name: str, value: Json) -> None:
    """The schemas leave room for later releases, but must name every member, reason and flag of this one."""
    validator(name).validate(value)
    known = FILES[f"{name}.schema.json"]["properties"]
    assert value.keys() <= known.keys()
    assert "reason" not in value or value["reason"] in known["reason"]["examples"]
    assert "flags" not in value or set(value["flags"]) <= set(known["flags"]["items"]["examples"])


def changes(valid: Json, names: list[str], values: list[Any] = VALUES) -> Iterator[Json]:
    """It, with one member left out or set to each value."""
    for name in [*names, "unknown"]:
        yield {other: value for other, value in valid.items() if other != name}
        yield from (valid | {name: value} for value in values)


def assert_agreement(name: str, inputs: list[Json], taken: list[bool]) -> None:
    assert True in taken and False in taken
    schema = validator(name)
    pairs = zip(inputs, taken, strict=True)
    disputed = [f"the program says {ok}: {json.dumps(value)}" for value, ok in pairs if schema.is_valid(value) != ok]
    assert not disputed, "\n".join(disputed)


def verify(folder: Path, policy: Json, jobs: list[Json]) -> list[Json]:
    (folder / "policy.json").write_text(json.dumps(policy))
    done = attestmill("verify", "--policy", folder / "policy.json", stdin=lines(*jobs), status=None)
    return objects(done.stdout)


@pytest.mark.parametrize("name", FILES)
def test_each_file_is_a_schema(name):
    Draft7Validator.check_schema(FILES[name])


def test_the_schema_and_the_program_refuse_the_same_jobs(tmp_path):
    policy, phone = {"revision": 1, "rules": 2, "apps": []}, Phone()
    valid = [
        *(job(kind, 1) for kind in ("inspect", "revoke", "erase", "reinstate")),
        job("attestation", 1)
        | {"object": "AQ==", "challenge": "AQ==", "client_data_hash": "AQ==", "challenge_checked": True},
        job("attestation", 1) | {"object": "AQ==", "client_data": "AQ=="},
        phone.assertion(1),
        phone.imported(),
        job("challenge", 1) | {"challenge": "AQ==", "expires_at": TIME},
        job("receipt", 1) | {"receipt": "AQ=="},
        {"type": "unsupported", "id": "-", "app_id": APP_ID},
        {"type": "policy", "id": "-", "policy": json.dumps(policy), "partitions": 1},
    ]
    schema, jobs = FILES["job.schema.json"], []
    names, shapes = list(schema["properties"]), schema["definitions"]
    for sample in valid:
        own = shapes.get("proof" if sample["type"] == "attestation" else sample["type"], {}).get("properties", [])
        changed = [
            *changes(sample, list(own)),
            *changes(sample, names, [None, "", 1, [], TIME, "production", key_id(1)]),
        ]
        # What these two texts hold is beyond a schema.
        texts = [name for name in ("public_key", "policy") if name in sample]
        jobs += [
            job
            for job in changed
            if all(job.get(name) in ("", sample[name]) or not isinstance(job.get(name), str) for name in texts)
        ]
    verdicts = verify(tmp_path, policy, jobs)
    assert_agreement("job", jobs, [verdict.get("reason") != "malformed_job" for verdict in verdicts])
    for verdict in verdicts[::7]:
        validate_written("verdict", verdict)


@pytest.mark.parametrize("rules", [1, 2])
def test_the_schema_and_the_program_refuse_the_same_policies(tmp_path, rules):
    app, rooted = {"app_id": APP_ID}, fake("policy", "--ca", tmp_path / "ca", "--rules", rules)
    valid = {"revision": 1, "rules": rules, "apps": [app]}
    app_names = FILES["policy.schema.json"]["definitions"]["app"]["properties"]
    public = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    pems = [[Phone().key.public_key().public_bytes(*public).decode()], rooted["test_roots"]["receipt"], [""], None, 1]
    changed = [
        *(rooted, valid | {"apps": [app, app]}),
        *changes(valid, ["allow_import", "test_roots", "admin_keys", "apps"]),
        *(valid | {"test_roots": roots} for roots in changes({}, ["attestation", "receipt"], pems)),
        *(valid | {"apps": [other]} for other in changes(app, list(app_names))),
    ]
    policies = [policy | {"revision": revision} for revision, policy in enumerate(changed, start=2)]
    jobs = [{"type": "policy", "id": "-", "policy": json.dumps(policy), "partitions": 1} for policy in policies]
    taken = [verdict["outcome"] == "applied" for verdict in verify(tmp_path, valid, jobs)]

    # Each of these would bear on the policies after it, so they get a run each.
    numbers = [None, "1", 0, 1, 2, 3, 2**53 - 1, 2**53]
    for policy in [*changes(valid, ["revision", "rules"], numbers), *changes(valid, ["admin_keys"], pems)]:
        (tmp_path / "policy.json").write_text(json.dumps(policy))
        policies.append(policy)
        taken.append(attestmill("policy", "check", tmp_path / "policy.json", status=None).returncode == 0)
    assert_agreement("policy", policies, taken)


def test_every_kind_of_verdict_fits(tmp_path):
    env, phone = {"ATTESTMILL_CA": str(tmp_path / "ca")}, Phone()
    app = {"app_id": APP_ID, "counter_window": 8, "report_only": ["bad_receipt", "unsupported_device"]}
    policy = fake("policy", env=env) | {"allow_import": True, "apps": [app]}
    enrolment = fake("attestation", "--subject", "a", env=env)
    about = {"id": "-", "key_id": enrolment["key_id"], "context": {"any": [None]}}
    jobs = [
        *(enrolment, enrolment, fake("receipt", env=env), fake("assertion", "--subject", "a", env=env)),
        *(about | {"type": kind} for kind in ("inspect", "revoke", "inspect", "reinstate", "erase", "inspect")),
        fake("attestation", "--phone", "b", "--spoil", "bad-receipt", env=env),
        *(phone.imported(), phone.assertion(5), phone.assertion(3), phone.assertion(3)),
        {"type": "unsupported", "id": "-", "app_id": APP_ID, "bundle_version": "7", "os_version": "13"},
        {"type": "policy", "id": "-", "policy": json.dumps(policy | {"revision": 2}), "partitions": 1},
    ]
    verdicts = verify(tmp_path, policy, [*jobs, {}, {"context": "x" * 2**18}])
    for sent in jobs:
        validator("job").validate(sent)
    for verdict in verdicts:
        validate_written("verdict", verdict)
    known = FILES["verdict.schema.json"]["properties"]
    assert {verdict["outcome"] for verdict in verdicts} == set(known["outcome"]["enum"])
    assert {name for verdict in verdicts for name in verdict} == known.keys() - {"validation_category"}
    assert results(verdicts)[-1] == "job_too_large"

    accepted = verdicts[0]
    for spoiled in ({"outcome": "ok"}, {"outcome": "rejected"}, {"type": "inspect"}, {"reason": "x"}, {"offset": "0"}):
        assert not validator("verdict").is_valid(accepted | spoiled)


def test_every_reason_and_flag_in_the_source_is_listed():
    def cases(file: str, name: str) -> list[str]:
        source = (FOLDER.parent / "Sources/Core/MillMessages" / file).read_text().split(f"enum {name}")[1]
        return [line.split()[-1].strip('"') for line in source.splitlines() if line.startswith("    case ")]

    known = FILES["verdict.schema.json"]["properties"]
    assert cases("Reason.swift", "Reason") == known["reason"]["examples"]
    # A verdict lists its flags in the order of their cases.
    assert cases("FlagSet.swift", "Flag") == sorted(known["flags"]["items"]["examples"])


def test_what_stands_in_each_topic_fits_the_asyncapi_document(tmp_path, apple):
    token = {"id": "-", "type": "update", "device_token": base64_of(apple.new_device()), "bit0": True}
    values = [None, "", 1, False, "validate", "development", "AQ==", TEAM_ID]
    requests = [*changes(token, list(FILES["devicecheck-request.schema.json"]["properties"]), values)]
    requests.append(token | {"type": "query", "bit0": None})
    reply = {"kafka_replyTopic": "attestmill.replies"}
    with Served(tmp_path) as demo:
        words = ["apple", "-b", demo.kafka.address, "--store", tmp_path / "store", *apple.options]
        gateway = Daemon([PROGRAM, *words], tmp_path / "gateway.log")
        try:
            jobs = [fake(kind, env=demo.env) for kind in ("attestation", "receipt", "assertion")]
            records = [{"key": job["key_id"], "value": json.dumps(job), "headers": reply} for job in jobs]
            demo.kafka.produce("attestmill.jobs", records)
            records = [{"partition": 0, "value": json.dumps(request), "headers": reply} for request in requests]
            demo.kafka.produce("attestmill.devicecheck", records)
            # A reply can overtake the record that it is a copy of.
            for name, count in {
                "replies": len(jobs + requests),
                "devicecheck-results": len(requests),
                "verdicts": len(demo.kafka.consume("attestmill.jobs")),
                "receipts": 2,
            }.items():
                eventually(lambda name=name, count=count: len(demo.kafka.consume(f"attestmill.{name}")) >= count, name)
            topics = {
                name: [json.loads(record.value()) for record in demo.kafka.consume(address(channel))]
                for name, channel in ASYNCAPI["channels"].items()
            }
        finally:
            gateway.kill()

    answers = sorted(topics["deviceCheckResults"], key=lambda result: result["offset"])
    taken = [result["outcome"] != "invalid" for result in answers]
    assert_agreement("devicecheck-request", requests, taken)
    topics["deviceCheck"] = [request for request, ok in zip(requests, taken, strict=True) if ok]
    for name, channel in ASYNCAPI["channels"].items():
        schemas = [payload(resolve(message)) for message in channel["messages"].values()]
        assert topics[name], name
        for value in topics[name]:
            (fitting,) = [schema for schema in schemas if validator(schema).is_valid(value)]
            validate_written(fitting, value)


def test_the_asyncapi_documents_references_and_examples_hold():
    def references(node: Any) -> Iterator[Json]:
        if isinstance(node, dict) and "$ref" in node:
            yield node
        elif isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                yield from references(child)

    assert all([resolve(reference) for reference in references(ASYNCAPI)])
    for message in ASYNCAPI["components"]["messages"].values():
        for example in message.get("examples", []):
            validator(payload(message)).validate(example["payload"])


def resolve(reference: Json) -> Any:
    name, _, pointer = reference["$ref"].partition("#")
    node = FILES[name] if name else ASYNCAPI
    for step in pointer.split("/")[1:]:
        node = node[step]
    return node


def payload(message: Json) -> str:
    return message["payload"]["$ref"].removesuffix(".schema.json")


def address(channel: Json) -> str:
    return (channel["address"] or "{namespace}.replies").format(namespace="attestmill")
