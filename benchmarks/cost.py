"""What the costliest jobs that a phone can cause take in `verify`, as multiples of an honest job of their size."""

import base64
import hashlib
import json
import os
import random
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cbor2
import shapes
from conftest import APP_ID, PROGRAM, attestmill, environment, objects
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from jobs import Phone, base64_of, results
from shapes import Shape, ber, cbor_array, cbor_bytes, cbor_map, cbor_text

Json = dict[str, Any]

# Each size in bytes, with enough jobs to outweigh the start of the process.
JOBS_BY_SIZE = {4_000: 3_000, 64_000: 512, 260_000: 256}
FORGERIES = 384
# The first batch of `verify` pays for new memory, which would flatter every ratio.
BATCH = 128
# Enough honest proofs for every table of a curve or an issuer to be built.
WARM_UP = 256
CHALLENGE = bytes(range(32))
CHALLENGE_MEMBER = b'"challenge":"%b"' % base64.b64encode(CHALLENGE)


def line(job: Json) -> bytes:
    return json.dumps(job, separators=(",", ":")).encode() + b"\n"


def member(name: str, value: bytes) -> bytes:
    return cbor_text(name) + value


class Assertions:
    """Makes the assertions of one imported key."""

    def __init__(self) -> None:
        self.phone = Phone()
        self.counter = 0

    def job(self, client_data: bytes = CHALLENGE, extensions: bytes = b"", more: list[bytes] | None = None) -> Json:
        self.counter += 1
        flags = b"\xc0" if extensions else b"\x40"
        data = hashlib.sha256(APP_ID.encode()).digest() + flags + self.counter.to_bytes(4) + extensions
        nonce = hashlib.sha256(data + hashlib.sha256(client_data).digest()).digest()
        signature = self.phone.key.sign(nonce, ec.ECDSA(hashes.SHA256()))
        known = [member("signature", cbor_bytes(signature)), member("authenticatorData", cbor_bytes(data))]
        parts = {"object": cbor_map((more or []) + known), "client_data": client_data, "challenge": CHALLENGE}
        return dict(self.phone.job("assertion", **{name: base64_of(part) for name, part in parts.items()}))

    def honest(self, size: int) -> bytes:
        return line(self.job(b'{%b,"body":"%b"}' % (CHALLENGE_MEMBER, b"a" * max(0, (size - 500) * 3 // 4))))

    def prelude(self) -> list[bytes]:
        return [line(self.phone.imported()), *(self.honest(0) for _ in range(WARM_UP))]

    def forged(self) -> bytes:
        return line(self.job() | {"client_data": base64_of(CHALLENGE + b"!")})

    def with_json(self, members: bytes) -> bytes:
        return line(self.job(b"{%b,%b}" % (members, CHALLENGE_MEMBER)))

    def with_text(self, name: str, text: bytes) -> bytes:
        """Puts text that is escaped already at the start of a member's string."""
        opening = b'"%b":"' % name.encode()
        return line({name: ""} | self.job()).replace(opening, opening + text)

    def shapes(self) -> Iterator[tuple[str, Shape]]:
        for name, shape in shapes.CBOR_ITEMS.items():
            yield f"extension: {name}", then(shape, lambda item: line(self.job(extensions=b"\xa1\0" + item)))
        yield "extensions: wide", lambda room: line(self.job(extensions=cbor_map(shapes.members(room))))
        yield "extensions: one key repeated", lambda room: line(self.job(extensions=cbor_map([b"\0\0"] * (room // 2))))
        yield "assertion: wide", lambda room: line(self.job(more=shapes.members(room, shapes.text_key)))
        for name, shape in shapes.JSON_MEMBERS.items():
            yield f"client data: {name}", then(shape, self.with_json)
        # Each place then has a chance to begin and end as the challenge's base64 does.
        ends = base64.b64encode(CHALLENGE).rstrip(b"=")[::42]
        yield "client data: near misses", lambda room: line(self.job(bytes(random.choices(ends, k=room))))
        for name, shape in shapes.BASE64_PADDING.items():
            yield f"challenge: {name}", then(shape, lambda text: line(self.job(b'{"challenge":"%b"}' % text)))
            yield f"object: {name}", then(as_text(shape), partial(self.with_text, "object"))
        yield "key_id: line breaks", then(as_text(shapes.run_of(rb"\n")), partial(self.with_text, "key_id"))
        letters = shapes.run_of(*(letter.encode() for letter in "aé日\u0301\u0323"))
        yield "app_id: mixed letters", then(as_text(letters), partial(self.with_text, "app_id"))


def then(shape: Shape, place: Callable[[bytes], bytes]) -> Shape:
    return lambda room: place(shape(room))


def as_text(shape: Shape) -> Shape:
    """For what a job holds as it is, and not in base64."""
    return lambda room: shape(room * 4 // 3)


class Attestations:
    """Alters one true attestation."""

    def __init__(self, job: Json) -> None:
        self.original = job
        parsed = cbor2.loads(base64.b64decode(job["object"]))
        self.chain: list[bytes] = parsed["attStmt"]["x5c"]
        self.receipt: bytes = parsed["attStmt"]["receipt"]
        self.data: bytes = parsed["authData"]

    def job(
        self,
        chain: list[bytes] | None = None,
        receipt: bytes | None = None,
        data: bytes | None = None,
        more_certificates: list[bytes] | None = None,
        more: list[bytes] | None = None,
    ) -> bytes:
        certificates = cbor_array([*map(cbor_bytes, chain or self.chain), *(more_certificates or [])])
        known = [member("x5c", certificates), member("receipt", cbor_bytes(receipt or self.receipt))]
        members = [
            member("attStmt", cbor_map((more or []) + known)),
            member("fmt", cbor_text("apple-appattest")),
            member("authData", cbor_bytes(data or self.data)),
        ]
        return line(self.original | {"object": base64_of(cbor_map(members))})

    def with_chunks(self, chunks: bytes) -> bytes:
        return self.job(receipt=self.receipt.replace(b"\xa0\x80\x24\x80", b"\xa0\x80\x24\x80" + chunks, 1))

    def with_signed_attributes(self, attributes: bytes) -> bytes:
        """The payload is changed too, since the attributes are read only if the signature is not over the payload."""
        start = self.receipt.rindex(b"\x02\x01\x01\x30") - 6
        split = self.receipt.rindex(bytes.fromhex("300a06082a8648ce3d040302"))
        signer = self.receipt[start + 6 : split] + ber(0xA0, attributes) + self.receipt[split:-6]
        before = self.receipt[:start].replace(b"ATTEST", b"attest")
        return self.job(receipt=before + ber(0x31, ber(0x30, signer)) + bytes(6))

    def shapes(self) -> Iterator[tuple[str, Shape]]:
        yield "x5c: empty strings", lambda room: self.job(more_certificates=[b"\x40"] * room)
        strings = [b"\x40", b"\x41\0", b"\x58\0"]
        yield "x5c: mixed strings", lambda room: self.job(more_certificates=shapes.drawn(strings, room))
        yield "attStmt: wide", lambda room: self.job(more=shapes.members(room, shapes.text_key))
        yield "COSE key: wide", lambda room: self.job(data=self.data[:87] + cbor_map(shapes.members(room)))
        for name, shape in shapes.BER_CHUNKS.items():
            yield f"receipt: {name}", then(shape, self.with_chunks)
        yield "receipt: empty attributes", then(shapes.run_of(b"\x30\2\6\0"), self.with_signed_attributes)

    def forgeries(self) -> dict[str, Callable[[], bytes]]:
        leaf, intermediate = self.chain
        signer = self.receipt.index(b"Test Receipt Signer")
        return {
            "forged leaf": lambda: self.job(chain=[renamed(leaf, leaf.index(b"not Apple")), intermediate]),
            "new intermediate": lambda: self.job(chain=[leaf, renamed(intermediate, intermediate.index(b"ion CA"))]),
            "new receipt signer": lambda: self.job(receipt=renamed(self.receipt, signer)),
            "new receipt CA": lambda: self.job(
                receipt=self.receipt.replace(b"Receipt CA", os.urandom(5).hex().encode())
            ),
            "new receipt signer, forged leaf": lambda: self.job(
                chain=[renamed(leaf, leaf.index(b"not Apple")), intermediate], receipt=renamed(self.receipt, signer)
            ),
        }


def renamed(certificate: bytes, place: int) -> bytes:
    return certificate[:place] + os.urandom(3).hex().encode() + certificate[place + 6 :]


def copies(job: bytes, count: int) -> list[bytes]:
    """Each with its own `id`, so that none is a resend."""
    return [job.replace(b'"id":"', b'"id":"%d-' % number, 1) for number in range(count)]


class Workload:
    """A file of jobs for `verify`, which follow those of `prelude`. Their first batch is not timed either."""

    def __init__(self, folder: Path, name: str, prelude: list[bytes], jobs: list[bytes]) -> None:
        self.policy = folder / "policy.json"
        self.whole = folder / f"{name}.jsonl"
        self.prelude = folder / f"{name}-prelude.jsonl"
        self.count = len(jobs) - BATCH
        self.size = len(jobs[-1])
        self.result = ""
        self.prelude.write_bytes(b"".join(prelude + jobs[:BATCH]))
        self.whole.write_bytes(b"".join(prelude + jobs))

    def seconds(self, path: Path) -> float:
        """Of CPU time. It notes the last job's result."""
        command = [PROGRAM, "verify", "--policy", str(self.policy), str(path)]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(command, stdout=subprocess.PIPE, env=environment(), check=False)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        [self.result] = results(objects(done.stdout.splitlines()[-1].decode()))
        assert done.returncode in (0, 1) and self.result != "job_too_large"
        return seconds

    def microseconds(self) -> float:
        """For each job, without the start of the process and the prelude."""
        start = self.seconds(self.prelude)
        return (self.seconds(self.whole) - start) / self.count * 1e6


def row(name: str, costly: Workload, honest: Workload, rounds: int) -> Json:
    """The two take turns, since a machine's speed drifts."""
    pairs = [(costly.microseconds(), honest.microseconds()) for _ in range(rounds)]
    assert honest.result == "accepted"
    return {
        "shape": name,
        "bytes": costly.size,
        "result": costly.result,
        "microseconds": statistics.median(one for one, _ in pairs),
        "times_honest": statistics.median(one / other for one, other in pairs),
    }


def write_policy(folder: Path) -> None:
    policy = json.loads(attestmill("fake", "policy", "--ca", folder).stdout) | {"allow_import": True}
    # A bad receipt must not register its key, or the copies of its job would stop short of the receipt.
    policy["apps"][0]["report_only"] = []
    (folder / "policy.json").write_text(json.dumps(policy))


def new_attestations(folder: Path, count: int) -> list[Json]:
    return list(objects(attestmill("fake", "jobs", "--ca", folder, "--phones", count, "--assertions", 0).stdout))


def shape_rows(folder: Path, size: int, rounds: int) -> Iterator[Json]:
    """Beside an honest assertion whose JSON client data makes it that size."""
    count = JOBS_BY_SIZE[size]
    assertions = Assertions()
    attestations = Attestations(*new_attestations(folder, 1))
    imported = assertions.prelude()
    honest = Workload(folder, "honest", imported, [assertions.honest(size) for _ in range(count)])
    warm_up = [line(job) for job in new_attestations(folder, WARM_UP)]
    for shaped, prelude, usual in (
        (assertions.shapes(), imported, assertions.honest(0)),
        (attestations.shapes(), warm_up, attestations.job()),
    ):
        room = (size - len(usual)) * 3 // 4 - 100
        for name, shape in shaped if room > 0 else []:
            yield row(name, Workload(folder, "costly", prelude, copies(shape(room), count)), honest, rounds)


def forgery_rows(folder: Path, rounds: int) -> Iterator[Json]:
    """Beside an honest proof of the same kind."""
    assertions = Assertions()
    prelude = assertions.prelude()
    honest = Workload(folder, "honest", prelude, [assertions.honest(0) for _ in range(20 * FORGERIES)])
    forged = Workload(folder, "costly", prelude, copies(assertions.forged(), 4 * FORGERIES))
    yield row("forged assertion", forged, honest, rounds)

    prelude = [line(job) for job in new_attestations(folder, WARM_UP)]
    honest = Workload(folder, "honest", prelude, [line(job) for job in new_attestations(folder, 4 * FORGERIES)])
    for name, forge in Attestations(*new_attestations(folder, 1)).forgeries().items():
        yield row(name, Workload(folder, "costly", prelude, [forge() for _ in range(FORGERIES)]), honest, rounds)


def cost(rounds: int) -> list[Json]:
    random.seed(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_policy(folder)
        rows = [one for size in JOBS_BY_SIZE for one in shape_rows(folder, size, rounds)]
        return rows + list(forgery_rows(folder, rounds))
