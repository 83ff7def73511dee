"""What signing an archive, making evidence and auditing one key cost."""

import shutil

import workloads
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from measurements import Json, children_seconds, drive, median
from namespaces import BACKLOG_PARTITIONS, namespace
from workers import Worker


def signing(rounds: int) -> list[Json]:
    """The whole command on a broker, with and without `--sign` in turn. The mock holds no more jobs than these."""
    workload = workloads.assertions("bare", keys=30_000, uses=9)
    with namespace(BACKLOG_PARTITIONS, workload.policy) as mill:
        mill.queue(workload.imports + workload.jobs)
        mill.finish(Worker(mill), workload)
        archive, key = mill.folder / "archive", mill.folder / "signer.pem"
        key.write_bytes(Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))

        def cost(*options: object) -> tuple[float, int]:
            before = children_seconds()
            mill.run("archive", archive, *options)
            seconds = children_seconds() - before
            size = sum(path.stat().st_size for path in archive.rglob("*") if path.is_file())
            shutil.rmtree(archive)
            return seconds, size

        def one_round() -> Json:
            (plain_seconds, plain_size), (seconds, size) = cost(), cost("--sign", key)
            return {
                "jobs": mill.sent,
                "archive_s": plain_seconds,
                "signed_s": seconds,
                "time_added_percent": 100 * (seconds / plain_seconds - 1),
                "size_added_percent": 100 * (size / plain_size - 1),
            }

        return [median([one_round() for _ in range(rounds)])]


def evidence(rounds: int) -> list[Json]:
    """With no broker. One round of the large history is as long as ten of the small."""
    sizes = {300_000: rounds, 3_000_000: 1}
    return [median(drive("evidence", "--jobs", jobs, "--rounds", count)) for jobs, count in sizes.items()]
