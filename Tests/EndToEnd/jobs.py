"""Jobs for the tests of the built program, made without its help, and checks on their verdicts."""

import base64
import contextlib
import hashlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator
from typing import Any

from conftest import APP_ID, PROGRAM, Mill, environment, lines, objects
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def base64_of(data: bytes) -> str:
    return base64.b64encode(data).decode()


def key_id(number: int) -> str:
    return base64_of(hashlib.sha256(str(number).encode()).digest())


def job(kind: str, number: int) -> dict[str, str]:
    return {"type": kind, "id": f"{kind}-{number}", "key_id": key_id(number)}


class Phone:
    def __init__(self) -> None:
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.point = self.key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        self.key_id = base64_of(hashlib.sha256(self.point).digest())

    def job(self, kind: str, **members: object) -> dict[str, object]:
        return {"type": kind, "id": os.urandom(8).hex(), "key_id": self.key_id} | members

    def imported(self) -> dict[str, object]:
        return self.job("import", public_key=base64_of(self.point), app_id=APP_ID, environment="production", counter=0)

    def assertion(self, counter: int) -> dict[str, object]:
        challenge = os.urandom(16)
        data = hashlib.sha256(APP_ID.encode()).digest() + b"\x40" + counter.to_bytes(4)
        nonce = hashlib.sha256(data + hashlib.sha256(challenge).digest()).digest()
        signature = self.key.sign(nonce, ec.ECDSA(hashes.SHA256()))
        cbor = b"\xa2\x69signature\x58%c%b\x71authenticatorData\x58%c%b" % (len(signature), signature, len(data), data)
        return self.job("assertion", object=base64_of(cbor), challenge=base64_of(challenge))


def results(verdicts: list[dict[str, Any]]) -> list[str]:
    return [verdict.get("reason", verdict["outcome"]) for verdict in verdicts]


def used_phones(mill: Mill, partitions: int) -> list[Phone]:
    """Each has used counter 1, and their worker has stopped."""
    mill.init(partitions, allow_import=True)
    worker, phones = mill.worker(), [Phone() for _ in range(40)]
    verdicts = mill.send(*[one for phone in phones for one in (phone.imported(), phone.assertion(1))])
    assert results(verdicts) == ["applied", "accepted"] * len(phones)
    mill.await_verdicts()
    worker.stop()
    return phones


def assert_remembered(mill: Mill, phones: list[Phone]) -> None:
    verdicts = mill.send(*[phone.assertion(counter) for phone in phones for counter in (1, 2)])
    assert results(verdicts) == ["counter_replayed", "accepted"] * len(phones)


def assert_one_verdict_for_each_job(mill: Mill) -> None:
    """Copies of a verdict count once only if they are the same bytes."""
    verdicts = {(record.partition(), record.value()) for record in mill.records("verdicts")}
    answered = sorted((partition, json.loads(verdict)["offset"]) for partition, verdict in verdicts)
    assert answered == [(record.partition(), record.offset()) for record in mill.records("jobs")]


@contextlib.contextmanager
def honest_traffic(mill: Mill) -> Iterator[None]:
    """Phones count up for as long as the block lasts, and each of their proofs must be accepted."""
    phones, done, path = [Phone() for _ in range(16)], threading.Event(), mill.folder / "verdicts.jsonl"
    mill.send(*[phone.imported() for phone in phones])
    command = [PROGRAM, "send", "--wait", "--broker-timeout", "2m", *mill.options]
    with (
        path.open("w") as verdicts,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=verdicts, text=True, env=environment()) as send,
    ):
        counter = 0

        def count_up() -> None:
            nonlocal counter
            while not done.wait(0.1):
                counter += 1
                send.stdin.write(lines(*[phone.assertion(counter) for phone in phones]))
                send.stdin.flush()
            send.stdin.close()

        thread = threading.Thread(target=count_up, daemon=True)
        thread.start()
        try:
            yield
            done.set()
            thread.join(60)
            assert send.wait(60) == 0
        finally:
            done.set()
            send.kill()
    assert results(objects(path.read_text())) == ["accepted"] * (counter * len(phones))
