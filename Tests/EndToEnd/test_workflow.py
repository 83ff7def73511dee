"""The GitHub Actions workflow, as far as it can be checked without being run."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
WORKFLOW = ROOT / ".github/workflows/ci.yml"


def test_it_fits_its_schema():
    checker = Path(sys.executable).with_name("check-jsonschema")
    done = subprocess.run([checker, "--builtin-schema", "vendor.github-workflows", WORKFLOW], check=False)
    assert done.returncode == 0


def test_it_calls_only_the_makefiles_targets_and_builds_every_library():
    text = WORKFLOW.read_text()
    targets = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert {"test", "lint", "end-to-end-test"} <= set(re.findall(r"run: make (\S+)", text)) <= targets
    libraries = set(re.findall(r'\.library\(name: "(\w+)"', (ROOT / "Package.swift").read_text()))
    assert set() < libraries <= set(re.findall(r"swift build --target (\w+)", text))


def test_it_uses_the_images_of_the_dockerfile_and_of_compose():
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"]
    for name in ("test", "kafka"):
        assert f"FROM {jobs[name]['container']['image']} " in (ROOT / "docker/Dockerfile").read_text()
    compose = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())
    assert jobs["kafka"]["services"]["kafka"]["image"] == compose["services"]["kafka"]["image"]
