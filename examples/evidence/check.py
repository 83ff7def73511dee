#!/usr/bin/env python3
"""Checks an attestmill evidence file with none of attestmill's code. It needs only `pip install cryptography`.

usage: check.py EVIDENCE.json VERIFIER_KEY [ID]

It checks that the checkpoint is signed, that each record is in its tree, and that the phone's key signed the request:
the assertion with that ID, or else the last. It does not decide the jobs again, and does not check Apple's certificate
for the key. `attestmill evidence check` does both.
"""

import base64
import hashlib
import io
import json
import sys
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

Json = dict[str, Any]


def require(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {fault}")


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def decode(text: str) -> bytes:
    """Base64 in either alphabet, padded or not."""
    return base64.urlsafe_b64decode(text + "==")


def signed_tree(note: str, verifier: str) -> tuple[int, bytes]:
    """The size and root of a checkpoint (c2sp.org/tlog-checkpoint), once its signature (c2sp.org/signed-note) holds."""
    name, key_id, key = verifier.strip().split("+", 2)
    text, _, lines = note.rpartition("\n\n")
    signatures = [decode(line.split(" ")[2]) for line in lines.split("\n") if line.startswith(f"\u2014 {name} ")]
    own = [signature[4:] for signature in signatures if signature[:4].hex() == key_id]
    require(own, "that key has not signed the checkpoint")
    for signature in own:
        ed25519.Ed25519PublicKey.from_public_bytes(decode(key)[1:]).verify(signature, f"{text}\n".encode())
    origin, size, root, *_ = text.split("\n")
    require(origin == name, "the checkpoint is of another log")
    return int(size), decode(root)


def root_above(leaf: bytes, index: int, size: int, path: list[bytes]) -> bytes:
    """RFC 6962, section 2.1.1."""
    require(0 <= index < size and (size == 1) == (not path), "an audit path does not fit the tree")
    if size == 1:
        return sha256(b"\0" + leaf)
    split = 1 << (size - 1).bit_length() - 1
    if index < split:
        return sha256(b"\1" + root_above(leaf, index, split, path[:-1]) + path[-1])
    return sha256(b"\1" + path[-1] + root_above(leaf, index - split, size - split, path[:-1]))


def read_cbor(stream: io.BytesIO) -> Any:
    """Enough of RFC 8949 for an assertion. Text is left as bytes."""
    major, count = divmod(stream.read(1)[0], 32)
    if count >= 24:
        count = int.from_bytes(stream.read(1 << count - 24), "big")
    if major in (2, 3):
        return stream.read(count)
    if major == 4:
        return [read_cbor(stream) for _ in range(count)]
    return {read_cbor(stream): read_cbor(stream) for _ in range(count)} if major == 5 else count


def public_key(key_id: bytes, values: list[Json]) -> ec.EllipticCurvePublicKey:
    """A key ID is the SHA-256 of the key's point, so it does not matter who names the key: an import or a verdict."""
    texts = [value["public_key"] for value in values if isinstance(value.get("public_key"), str)]
    # The point is the end of an SPKI, and PEM holds an SPKI.
    points = [decode(text.split("-----")[2] if " " in text else text)[-65:] for text in texts]
    points = [point for point in points if sha256(point) == key_id]
    require(points, "no record has the phone's public key")
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), points[0])


def check(evidence: Json, verifier: str, request_id: str | None) -> None:
    size, root = signed_tree(evidence["checkpoint"], verifier)
    records = sorted(evidence["records"] + evidence["policy_verdicts"], key=lambda record: record["offset"])
    for record in records:
        place = "{topic} {partition:d} {offset:d}".format(**record)
        leaf = f"{place} {record['timestamp']:d} {base64.b64encode(sha256(decode(record['value']))).decode()}\n"
        path = [decode(step) for step in record["path"]]
        require(root_above(leaf.encode(), record["index"], size, path) == root, f"{place!a} is not in the tree")
    print(f"The checkpoint is signed, and these {len(records)} records are among its {size}.")

    values = [(record, json.loads(decode(record["value"]))) for record in records]
    assertions = [
        (record, job) for record, job in values if (record["topic"], job.get("type")) == ("jobs", "assertion")
    ]
    chosen = [(record, job) for record, job in assertions if request_id in (None, job.get("id"))]
    require(chosen, "there is no such assertion")
    for record, job in (pair for pair in chosen if pair[1].get("id") == chosen[-1][1].get("id")):
        signed = next(name for name in ("client_data_hash", "client_data", "challenge") if job.get(name))
        client_data_hash = decode(job[signed]) if signed == "client_data_hash" else sha256(decode(job[signed]))
        assertion = read_cbor(io.BytesIO(decode(job["object"])))
        nonce = sha256(assertion[b"authenticatorData"] + client_data_hash)
        key = public_key(decode(job["key_id"]), [value for _, value in values])
        key.verify(assertion[b"signature"], nonce, ec.ECDSA(hashes.SHA256()))
        print(f"The key {job['key_id']!a} signed the request {job.get('id')!a}, with {signed} {decode(job[signed])!r}.")
        verdicts = [value for other, value in values if other["topic"] == "verdicts"]
        answers = [
            each for each in verdicts if (each["partition"], each["offset"]) == (record["partition"], record["offset"])
        ]
        require(answers, "the request has no verdict")
        print(f"Its recorded outcome is {' and '.join(sorted({ascii(each['outcome']) for each in answers}))}.")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    try:
        check(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2], sys.argv[3] if sys.argv[3:] else None)
    except InvalidSignature:
        sys.exit("FAILED: a signature is false")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, StopIteration) as error:
        sys.exit(f"FAILED: the evidence or the key cannot be read: {error!a}")
