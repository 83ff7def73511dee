"""The libraries as their pages give them: in a package of its own, which depends on this one by git URL.

The package is built twice in one directory, so that the libraries are compiled once: with the examples of release
0.1.0, which are in Tests/Samples/library-1, and then with today's, where a warning is an error.
"""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import attestmill

ROOT = Path(__file__).parents[2]
RELEASE = ROOT / "Tests/Samples/library-1"
HERE = Path(__file__).with_name("library")
CATALOGUES = {path.stem: path for path in ROOT.glob("Sources/Libraries/*/*.docc")}

# Added to a page's manifest, which has the target `server`.
TARGETS = """
let libraries: [Target.Dependency] = ["AppAttest", "AttestmillClient"].map { .product(name: $0, package: "attestmill") }
package.targets += [
    .target(name: "Vapor"),
    .target(name: "Middleware", dependencies: libraries + ["Vapor"]),
    .target(name: "Pages", dependencies: libraries),
    .executableTarget(name: "Backend", dependencies: [libraries[1]]),
]
"""
STRICT = "for target in package.targets { target.swiftSettings = [.treatAllWarnings(as: .error)] }\n"

# The release's page about the client had statements, which need a function around them.
RELEASE_STATEMENTS = """
import AttestmillClient

func record(_ verdict: AttestmillClient.Verdict, resumingAt bookmark: AttestmillClient.Bookmark) async throws {}

func page(
    brokers: String, assertion: [UInt8], keyID: String, body: [UInt8], challenge: [UInt8], account: String,
    saved: AttestmillClient.Bookmark?
) async throws {
STATEMENTS
}
"""


@dataclass
class Built:
    release_server: Path
    server: Path
    package: Path
    symbol_graphs: Path


def run(*command: object, cwd: Path, stdin: str = "") -> str:
    done = subprocess.run([*map(str, command)], cwd=cwd, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def publish(repository: Path) -> str:
    """A repository of the working tree as it stands, so that changes are tested before they are committed."""
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    run("git", "init", "--initial-branch=main", cwd=repository)
    run("git", "add", ".", cwd=repository)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *author, "commit", "--message=Snapshot", cwd=repository)
    return repository.as_uri()


def swift_blocks(page: Path) -> list[str]:
    blocks = re.findall(r"```swift\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks, page
    return blocks


def numbered(folder: str, blocks: list[str]) -> dict[str, Path | str]:
    return {f"{folder}{number}.swift": block for number, block in enumerate(blocks)}


def release_files() -> dict[str, Path | str]:
    statements = (RELEASE / "Verify.swift").read_text() + (RELEASE / "Stream.swift").read_text()
    return {
        "Package.swift": (RELEASE / "Package.swift").read_text() + TARGETS,
        "Sources/server/Phones.swift": RELEASE / "Phones.swift",
        "Sources/server/main.swift": HERE / "EarlierDriver.swift",
        "Sources/Middleware/Middleware.swift": RELEASE / "AppAttestMiddleware.swift",
        "Sources/Pages/Names.swift": HERE / "EarlierNames.swift",
        "Sources/Pages/Client.swift": RELEASE_STATEMENTS.replace(
            "STATEMENTS", statements.removeprefix("import AttestmillClient\n")
        ),
        **{f"Sources/Backend/{file.name}": file for file in (RELEASE / "backend").iterdir()},
    }


def current_files() -> dict[str, Path | str]:
    manifest, phones, test = swift_blocks(ROOT / "docs/library.md")
    client_manifest, *client_page = swift_blocks(ROOT / "docs/client.md")
    assert client_manifest.strip() == '.product(name: "AttestmillClient", package: "attestmill")'
    return {
        "Package.swift": manifest + TARGETS + STRICT,
        "Sources/server/Phones.swift": phones,
        "Sources/server/main.swift": HERE / "Driver.swift",
        "Sources/Middleware/Middleware.swift": ROOT / "examples/vapor/AppAttestMiddleware.swift",
        "Tests/serverTests/PageTests.swift": test,
        "Tests/serverTests/ArticleTests.swift": HERE / "ArticleTests.swift",
        **numbered("Tests/serverTests/Article", swift_blocks(CATALOGUES["AppAttest"] / "VerifyingProofs.md")),
        **numbered("Sources/Pages/Article", swift_blocks(CATALOGUES["AttestmillClient"] / "AskingThePool.md")),
        **numbered("Sources/Pages/Client", client_page),
        **{f"Sources/Backend/{file.name}": file for file in (ROOT / "examples/swift").iterdir()},
    }


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Built:
    directory = tmp_path_factory.mktemp("library")
    url = publish(directory / "attestmill")
    package, graphs = directory / "server", directory / "graphs"
    graphs.mkdir()
    flags = [word for flag in ["-emit-symbol-graph", "-emit-symbol-graph-dir", graphs] for word in ["-Xswiftc", flag]]

    def build(files: dict[str, Path | str], server: Path, *options: str) -> Path:
        shutil.rmtree(package / "Sources", ignore_errors=True)
        for name, source in {**files, "Sources/Vapor/StandIns.swift": HERE / "VaporStandIns.swift"}.items():
            text = source.read_text() if isinstance(source, Path) else source
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(text.replace('url: "URL"', f'url: "{url}"'))
        run("swift", "build", *options, *flags, cwd=package)
        return Path(shutil.copy(package / ".build/debug/server", server))

    release_server = build(release_files(), directory / "release-server")
    return Built(release_server, build(current_files(), directory / "new-server", "--build-tests"), package, graphs)


@pytest.mark.parametrize("which", ["release_server", "server"])
def test_a_dependent_verifies_proofs_and_links_no_broker_or_store(built: Built, which: str, tmp_path: Path) -> None:
    server = getattr(built, which)

    def fake(*words: str) -> str:
        return attestmill("fake", *words, "--ca", tmp_path / "ca").stdout

    roots = json.loads(fake("policy"))["test_roots"]
    attestation, assertion = fake("attestation"), fake("assertion")
    story = [
        (assertion, "unknownKey"),
        (fake("attestation", "--spoil", "other-challenge"), "nonce_mismatch"),
        (attestation, "accepted"),
        (assertion, "accepted"),
        (attestation, "keyAlreadyRegistered"),
        (assertion, "counter_replayed"),
        (fake("assertion", "--spoil", "forged"), "bad_signature"),
    ]
    answers = run(
        server, *roots["attestation"], *roots["receipt"], cwd=tmp_path, stdin="".join(job for job, _ in story)
    )
    assert answers.split() == [answer for _, answer in story]
    assert run(server, cwd=tmp_path, stdin=attestation) == "untrusted_chain\n"

    libraries = run("ldd", server, cwd=tmp_path)
    assert "libcrypto" in libraries
    assert not re.search("rdkafka|lmdb|microhttpd|zstd|xxhash|curl", libraries)


def test_the_client_links_only_librdkafka(built: Built) -> None:
    needed = run("readelf", "--dynamic", built.package / ".build/debug/Backend", cwd=built.package)
    assert "rdkafka" in needed
    assert not re.search("crypto|lmdb|microhttpd|zstd|xxhash|curl", needed)


def test_a_dependents_own_tests_pass_with_simulated_phones(built: Built) -> None:
    output = run("swift", "test", "--skip-build", "--disable-xctest", cwd=built.package)
    assert re.search(r"Test run with 2 tests .*passed", output), output


@pytest.mark.parametrize("module", ["AppAttest", "AttestmillClient", "AppAttestTesting"])
def test_the_documentation_builds_with_no_warning(built: Built, module: str, tmp_path: Path) -> None:
    (tmp_path / "graphs").mkdir()
    shutil.copy(built.symbol_graphs / f"{module}.symbols.json", tmp_path / "graphs")
    catalogue = [CATALOGUES[module]] if module in CATALOGUES else []
    run(
        *("docc", "convert", *catalogue, "--additional-symbol-graph-dir", "graphs", "--output-path", "out"),
        *("--fallback-display-name", module, "--fallback-bundle-identifier", module, "--warnings-as-errors"),
        cwd=tmp_path,
    )
    assert (tmp_path / f"out/data/documentation/{module.lower()}.json").exists()


def test_the_client_has_a_name_for_each_word_of_a_verdict(built: Built) -> None:
    graph = json.loads((built.symbol_graphs / "AttestmillClient.symbols.json").read_text())
    names = {".".join(symbol["pathComponents"]).lower() for symbol in graph["symbols"]}
    source = "".join(file.read_text() for file in (ROOT / "Sources/Libraries/AttestmillClient").rglob("*.swift"))
    members = json.loads((ROOT / "schemas/verdict.schema.json").read_text())["properties"]
    values = json.loads((ROOT / "schemas/values.schema.json").read_text())["definitions"]
    lists = {
        "Reason": members["reason"]["examples"],
        "Flag": members["flags"]["items"]["examples"],
        "JobType": values["jobType"]["enum"],
        "ChallengeCheck": members["challenge"]["enum"],
        "KeyStatus": members["previous_status"]["enum"],
        "Environment": values["environment"]["enum"],
    }
    for kind, words in lists.items():
        for word in words:
            assert f"AttestmillVerdict.{kind}.{word.replace('_', '')}".lower() in names
            assert f'{kind}(rawValue: "{word}")' in source
