#!/usr/bin/env python3
"""Measures the figures of docs/performance.md, prints them, and draws the plots. `make bench` sets up and runs this.

All of it takes 30 to 55 minutes and 6 GB under TMPDIR. Run nothing else meanwhile. The program is $ATTESTMILL, or
else the release build, with mill-benchmarks beside it.

`rates` also runs release 0.1.0: the program that $BENCH_RELEASE names, or else one that is built from git, once.

The parts that need a broker use a mock. If $TEST_KAFKA_BOOTSTRAP names a cluster, they use that: each run creates the
topics of a new namespace there, and deletes them afterwards.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "Tests/EndToEnd"))

import measurements as m
import plots
from allocations import allocations
from cost import cost
from evidence import evidence, signing
from listing import listing
from pause import pause, standby
from serve import serve

SPEED = (m.kernels, m.rates, allocations, m.peers, m.keys, m.threads, m.latency, m.fetches, m.idle, cost)
AVAILABILITY = (pause, standby)
COMMANDS = (listing, signing, evidence, serve)
PARTS = {part.__name__: part for part in SPEED + AVAILABILITY + COMMANDS}


def table(rows: list[dict[str, Any]]) -> str:
    def cell(name: str, value: object) -> str:
        if name.endswith("_per_job"):
            return f"{value:.3f}"
        if isinstance(value, int | float):
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return "" if value is None else str(value)

    # A series is only for a plot.
    names = [name for name in rows[0] if name != "series"]
    lines = [names] + [[cell(name, row[name]) for name in names] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(text.rjust(width) for text, width in zip(line, widths, strict=True)) for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--out", type=Path, default=Path(".build/benchmarks"), help="for results.json and the plots")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds is at least 1")

    options.out.mkdir(parents=True, exist_ok=True)
    kept = options.out / "results.json"
    results = json.loads(kept.read_text()) if kept.exists() else {}
    for name in options.parts or PARTS:
        print(name, flush=True)
        started = time.monotonic()
        results[name] = PARTS[name](options.rounds)
        print(f"{table(results[name])}\nThat took {time.monotonic() - started:.0f} s.\n", flush=True)
        kept.write_text(json.dumps(results, indent=1))
    plots.draw(results, options.out)
    print(f"The results and plots are in {options.out}.")


if __name__ == "__main__":
    main()
