"""What the compiler cannot check: what each module may import, and that the manual's links lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Each module's layer is the folder that it is in.
FOLDERS = {path.name: path for path in ROOT.glob("Sources/*/*") if any(path.rglob("*.swift"))}
LAYERS = {module: path.parent.name for module, path in FOLDERS.items()}
# In the order in which they build on each other.
RULES = ["MillEncoding", "MillCrypto", "AppAttest", "MillMessages", "MillRules", "MillEngine"]
# MillPortability is for per-thread OpenSSL objects, and for `Date` in the public API.
BESIDE_RULES = {"MillCrypto": ["CMillOpenSSL", "CMillCurves", "MillPortability"], "AppAttest": ["MillPortability"]}
LAYERS_BELOW = {
    "Platform": {"Platform"},
    "Libraries": {"Core", "Platform"},
    "Testing": {"Core", "Libraries", "Testing"},
    "Adapters": {"Core", "Libraries", "Platform"},
    "Services": {"Core", "Libraries", "Platform", "Adapters"},
    "CLI": {"Core", "Libraries", "Platform", "Adapters"},
}
# What a module may import beyond the layers below its own.
EXCEPTIONS = {"MillDemo": {"Testing"}, "attestmill": {"Services", "CLI"}}

# Attributes and an access level may come before the word, and a kind of declaration after it.
IMPORT = re.compile(
    r"(?:^|;)[ \t]*(?:@\w+(?:\(.*?\))?\s*|\w+ +)*?import\s+"
    r"(?:(?:typealias|struct|class|enum|protocol|let|var|func)\s+)?(\w+)",
    re.MULTILINE,
)
# The standard library has clocks and random numbers, so these need no import.
CLOCK_OR_CHANCE = re.compile(r"\b(?:\w*Clock|clock_\w+|\w*[rR]andom\w*|shuffle\w*|RAND_\w+)\b")
# The ways to the time of day that MillPortability brings.
TIME_OF_DAY = re.compile(r"\bDate\(\)|\.now\b|SinceNow|\b(?:time|gettimeofday)\(")
# The code that may have them, by file. All of it draws a state topic epoch, which has to
# differ from any earlier one, and which no verdict reads.
EPOCH_DRAWS = {
    "MillEngine/Engine.swift": ["epochSeed = Checkpoint.randomStateTopicEpoch()"],
    "MillEngine/Records/Checkpoint.swift": [
        "func randomStateTopicEpoch() -> Int64 { .random(in: 0..<1 << 62) }",
        "checkpoint.stateTopicEpoch = Self.randomStateTopicEpoch()",
    ],
}
# Not code: the name of a librdkafka setting, in the advice for a misrouted job.
PARTITIONER = "partitioner=murmur2_random"

PUBLIC = ["AppAttest", "AttestmillClient", "AppAttestTesting"]
# All that the public modules are built from, but for the C modules. It has to compile on macOS too.
PORTABLE = {*PUBLIC, *RULES[:4], "MillPortability", "MillThreads", "MillKafka", "MillFixtures"}
# Calls and paths that macOS lacks, or whose types or constants differ there.
LINUX_ONLY = re.compile(
    r"/proc/|/sys/|\b(?:Glibc|eventfd|epoll_\w+|timerfd\w*|signalfd|inotify\w*|pipe2|accept4|ppoll|prctl|gettid"
    r"|getrandom|memfd_create|sched_\w+|sem_\w+|dlsym|CLOCK_\w+|pthread_(?:create|key_create|\w+_np)|pthread_t\(\))"
)
C_HEADERS = {"stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h", "pthread.h"}
X86_ONLY = re.compile(r"<immintrin\.h>|<cpuid\.h>|__asm__")


def sources(module):
    """Each file's path and its text, without the lines that are comments."""
    files = sorted(FOLDERS[module].rglob("*.swift"))
    assert files, module
    for file in files:
        yield str(file.relative_to(FOLDERS[module].parent)), re.sub(r"(?m)^ *//.*", "", file.read_text())


def imports(module):
    return {name for _, code in sources(module) for name in IMPORT.findall(code)}


def test_the_rules_can_reach_no_clock_file_or_socket():
    for place, module in enumerate(RULES):
        assert imports(module) <= {*RULES[:place], *BESIDE_RULES.get(module, []), "Synchronization"}, module
        for path, code in sources(module):
            for allowed in [PARTITIONER, "RandomAccessCollection", *EPOCH_DRAWS.get(path, [])]:
                code = code.replace(allowed, "")
            assert not CLOCK_OR_CHANCE.findall(code), path
            assert "import MillPortability" not in code or not TIME_OF_DAY.findall(code), path


def test_each_module_imports_only_the_layers_below_it():
    assert {module for module, layer in LAYERS.items() if layer == "Core"} == set(RULES) - {"AppAttest"}
    for module in LAYERS.keys() - set(RULES):
        # Any module may use the encodings and the portable calls, which know nothing of App Attest, and any
        # command the parser.
        shared = {"MillEncoding", "MillPortability"} | ({"MillCommand"} if LAYERS[module] == "CLI" else set())
        used = {LAYERS[name] for name in imports(module) & LAYERS.keys() - shared}
        assert used <= LAYERS_BELOW[LAYERS[module]] | EXCEPTIONS.get(module, set()), module


def test_the_libraries_use_only_portable_modules():
    for module in PORTABLE - {"MillPortability"}:
        assert imports(module) <= PORTABLE | {"CMillOpenSSL", "CMillCurves", "CMillKafka", "Synchronization"}, module
        for path, code in sources(module):
            assert not LINUX_ONLY.findall(code), path


def test_one_small_module_knows_which_system_it_is_on():
    for module in LAYERS.keys() - {"MillPortability"}:
        for path, code in sources(module):
            assert not re.search(r"#(?:if|available|unavailable)\b", code), path
    assert sum(len(code.splitlines()) for _, code in sources("MillPortability")) < 200


def test_only_the_modules_that_need_no_icu_are_imported_from_foundation():
    for module in LAYERS.keys() - {"MillPortability"}:
        assert {name for name in imports(module) if name.startswith("Foundation")} <= {"FoundationEssentials"}, module


def test_the_c_code_needs_neither_linux_nor_x86():
    curves = ROOT / "Sources/Core/CMillCurves"
    files = sorted(curves.rglob("*.c"))
    assert files
    for file in files:
        # What is left of it, and of all that it includes, on another CPU.
        pending, seen = [file], set()
        while pending:
            path = pending.pop().resolve()
            if path in seen:
                continue
            seen.add(path)
            code = re.sub(r"(?s)#ifdef __x86_64__.*?#(?:else|endif)", "", path.read_text())
            assert not X86_ONLY.findall(code) and not re.findall(r"__linux__|__APPLE__", code), path
            assert set(re.findall(r"#include <(.*)>", code)) <= C_HEADERS, path
            for name in re.findall(r'#include "(.*)"', code):
                pending.append(path.parent / name if (path.parent / name).exists() else curves / "include" / name)


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *(page for folder in ROOT.glob("[a-z]*") for page in folder.glob("*.md"))]
    assert ROOT / "docs/jobs.md" in pages
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page} links to {path}#{anchor}"


def test_the_readmes_index_lists_every_page():
    index = (ROOT / "README.md").read_text().partition("\n## Manual\n")[2]
    assert set(re.findall(r"\(docs/([\w-]+\.md)", index)) == {page.name for page in ROOT.glob("docs/*.md")}
