"""Jobs that are signed before the clock starts, and can then be sent to any number of workers."""

import hashlib
import json
import os
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cbor2
from conftest import APP_ID, attestmill, objects
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from jobs import Phone, base64_of

Json = dict[str, Any]
# A job's record key and value.
Record = tuple[str, bytes]

CORES = len(os.sched_getaffinity(0))
APP_ID_HASH = hashlib.sha256(APP_ID.encode()).digest()
RESULTS = {"bare": "accepted", "usual": "accepted", "forged": "bad_signature", "malformed": "malformed_object"}


class Workload(NamedTuple):
    policy: Json
    imports: list[Record]
    # Each key's first job, then each key's second, and so on, as many phones would send them.
    turns: list[list[Record]]
    # The outcome or reason that each of those must get.
    result: str
    has_headers: bool = False

    @property
    def jobs(self) -> list[Record]:
        return [job for turn in self.turns for job in turn]

    def cut(self, keys: int, uses: int) -> "Workload":
        return self._replace(imports=self.imports[:keys], turns=[turn[:keys] for turn in self.turns[:uses]])


def record(job: Json) -> Record:
    return job["key_id"], json.dumps(job, separators=(",", ":")).encode()


def proof(signer: Phone, counter: int, signed: bytes) -> bytes:
    data = APP_ID_HASH + b"\x40" + counter.to_bytes(4)
    nonce = hashlib.sha256(data + hashlib.sha256(signed).digest()).digest()
    return cbor2.dumps({"signature": signer.key.sign(nonce, ec.ECDSA(hashes.SHA256())), "authenticatorData": data})


def history(form: str, uses: int, _: int) -> list[Record]:
    """A new phone's import, and then its assertions."""
    phone = Phone()
    signer = Phone() if form == "forged" else phone
    subject = {"subject": str(uuid.uuid4())} if form == "usual" else {}
    jobs = [phone.imported() | subject]
    for counter in range(1, uses + 1):
        signed = challenge = os.urandom(32)
        members = {"challenge": base64_of(challenge)}
        if form == "usual":
            signed = json.dumps(members | {"action": "redeem", "item": counter}).encode()
            members["client_data"] = base64_of(signed)
        whole = proof(signer, counter, signed)
        members["object"] = base64_of(whole[:-1] if form == "malformed" else whole)
        jobs.append(phone.job("assertion", **members, **subject))
    return [record(job) for job in jobs]


def assertions(form: str, keys: int, uses: int) -> Workload:
    """A `bare` one signs its challenge. A `usual` one has JSON client data, a subject, a trace and a reply topic."""
    with ProcessPoolExecutor(CORES) as pool:
        histories = pool.map(partial(history, form, uses), range(keys), chunksize=500)
        imports, *turns = map(list, zip(*histories, strict=True))
    return Workload({"allow_import": True}, imports, turns, RESULTS[form], has_headers=form == "usual")


def fake_jobs(authority: Path, phones: int, assertions_each: int) -> str:
    """What `attestmill fake jobs` prints, made on every core. The test CA must exist."""

    def share(core: int) -> str:
        count = len(range(core, phones, CORES))
        making = ["--ca", authority, "--phones", count, "--assertions", assertions_each]
        return str(attestmill("fake", "jobs", *making, timeout=900).stdout)

    with ThreadPoolExecutor(CORES) as pool:
        return "".join(pool.map(share, range(min(CORES, phones))))


def attestations(authority: Path, keys: int) -> Workload:
    """Under rules 1, which the release that it is compared with knows too."""
    policy = json.loads(attestmill("fake", "policy", "--ca", authority, "--rules", 1).stdout)
    return Workload(policy, [], [[record(job) for job in objects(fake_jobs(authority, keys, 0))]], "accepted")


def usual_headers(reply_topic: str) -> list[tuple[str, str | bytes | None]]:
    unique = os.urandom(40)
    return [
        ("traceparent", f"00-{unique[:16].hex()}-{unique[16:24].hex()}-01"),
        ("kafka_correlationId", unique[24:]),
        ("kafka_replyTopic", reply_topic),
    ]
