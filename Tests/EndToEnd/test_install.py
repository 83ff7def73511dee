"""What a new user meets first: an installed program, its help, its version, its completions and its man pages."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, attestmill

ROOT = Path(__file__).parents[2]
STANDALONE = ROOT / ".build/standalone/release/attestmill"


def run(*command: object, **how) -> str:
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def commands() -> list[str]:
    listing = attestmill("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+(?: \S+)?)  ", listing, re.MULTILINE)


def test_every_command_has_help_with_an_example_of_itself_that_uses_its_own_options():
    assert {"worker", "policy apply", "devicecheck update"} <= set(commands())
    for command in commands():
        text = attestmill(*command.split(), "--help").stdout
        manual, examples = re.split(r"^Examples?:\n", text, flags=re.MULTILINE)
        calls = re.findall(rf"attestmill {command}\b([^|<>)\n]*)", examples.replace("\\\n", ""))
        assert calls, command
        for word in shlex.split(" ".join(calls)):
            assert not word.startswith("--") or f"{word} " in manual, (command, word)
        assert attestmill("help", *command.split()).stdout == text


def test_each_command_has_a_man_page_that_says_what_its_help_says_and_formats_with_no_warning(tmp_path):
    attestmill("man-pages", tmp_path)
    pages = {}
    for path in tmp_path.iterdir():
        # The formatter behind `man --warnings`, since Ubuntu's images have only a stub of `man`.
        groff = ["groff", "-man", "-Tutf8", "-ww", "-P-cbou", path]
        done = subprocess.run(groff, check=True, capture_output=True, encoding="utf-8")
        assert done.stderr == "", path
        pages[path.stem] = " ".join(done.stdout.split())

    for command in commands():
        name = f"attestmill {command}".replace(" ", "-")
        assert f"{name}(1)" in pages["attestmill"]
        text = attestmill(*command.split(), "--help").stdout.partition("\nEach option ")[0]
        for part in re.split(r"^(?:Usage:|[A-Z][a-z]+:$)", text, flags=re.MULTILINE):
            for paragraph in part.split("\n\n"):
                assert " ".join(paragraph.split()) in pages[name], name
    assert {name for page in pages.values() for name in re.findall(r"(attestmill[a-z-]*)\(1\)", page)} == set(pages)

    statuses = re.findall(r"^\| (\d+) \| (.*) \|$", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    listed = " ".join(f"{status} {meaning}" for status, meaning in statuses).replace("`", "")
    assert f"EXIT STATUS {listed} EXAMPLES" in pages["attestmill"]


def test_every_file_that_names_the_version_names_the_programs():
    version = attestmill("--version").stdout.split()[1]
    for path, mention in {
        "benchmarks/Driver/main.swift": f'version: "{version}"',
        "docker/kubernetes/kustomization.yaml": f"newTag: {version}",
        "docs/upgrading.md": f" to {version}\n",
        "schemas/asyncapi.yaml": f"version: {version}",
    }.items():
        assert mention in (ROOT / path).read_text(), path


def test_a_staged_program_runs_and_completes(tmp_path):
    run(ROOT / "scripts/stage", PROGRAM, "a prefix", cwd=tmp_path)
    prefix = tmp_path / "a prefix"
    assert re.fullmatch(r"attestmill \d+\.\d+\.\d+\n", run(prefix / "bin/attestmill", "--version"))
    assert (prefix / "share/doc/attestmill/LICENSE").exists()
    assert "standby" in (prefix / "share/man/man1/attestmill-worker.1").read_text()
    for page in (prefix / "share/doc/attestmill").rglob("*.md"):
        for link in re.findall(r"\]\((?!\w+:)([^)#\s]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page} links to {link}"
    script = 'source "$0"; COMP_WORDS=(attestmill wor); COMP_CWORD=1; _attestmill "" wor ""; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", script, prefix / "share/bash-completion/completions/attestmill") == "worker\n"


def test_a_program_that_needs_swift_is_not_packed(tmp_path):
    if "libswiftCore" not in run("ldd", PROGRAM):
        pytest.skip("this program has the Swift runtime linked in")
    done = subprocess.run([ROOT / "scripts/dist", PROGRAM, tmp_path], capture_output=True, text=True, check=False)
    assert (done.returncode, list(tmp_path.iterdir())) == (65, [])
    assert "--static-swift-stdlib" in done.stderr


@pytest.mark.skipif(not STANDALONE.exists(), reason="needs `make standalone`, which `.ci/run` does first")
def test_the_demo_runs_from_the_tarball_and_from_the_deb(tmp_path):
    tarball, package = run(ROOT / "scripts/dist", STANDALONE, "dist", cwd=tmp_path).splitlines()
    run("tar", "-xf", tarball, "--strip-components=1", cwd=tmp_path)
    run("dpkg-deb", "--extract", package, tmp_path)
    assert "librdkafka1" in run("dpkg-deb", "--field", package, "Depends")
    assert (tmp_path / "share/man/man1/attestmill.1").exists()
    assert (tmp_path / "usr/share/man/man1/attestmill.1.gz").exists()
    for program in ("bin/attestmill", "usr/bin/attestmill"):
        assert "accepted" in run(tmp_path / program, "demo", cwd=tmp_path, env={})
