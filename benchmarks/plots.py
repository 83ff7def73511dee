"""Draws the plots of docs/performance.md."""

from pathlib import Path
from typing import Any

import release
from matplotlib.figure import Figure
from pause import LEAD_SECONDS

Results = dict[str, list[dict[str, Any]]]

OURS, PORTABLE, RELEASE, OTHER = "#1f6feb", "#8bb8f8", "#57606a", "#8c959f"


def figure(panels: int = 1, height: float = 2.8) -> tuple[Figure, list[Any]]:
    made = Figure(figsize=(8, height), layout="constrained")
    axes = [made.add_subplot(1, panels, number + 1) for number in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return made, axes


def rate_bars(results: Results, kind: str) -> list[tuple[str, float, str]]:
    """The name, rate and colour of each, from the bottom up."""
    [peer] = (row for row in results["peers"] if row["kind"] == kind)
    bars = [("pyattest, with no\nqueue or store", peer["rate"], OTHER)]
    plain = [row for row in results["rates"] if row["kind"] == kind and row.get("form") == "bare" and row["uses"] <= 3]
    # By the path that ran, since a CPU with no kernel runs OpenSSL whatever it is asked for.
    for path, row in {row["path"]: row for row in reversed(plain)}.items():
        name, colour = ("OpenSSL", PORTABLE) if path == "openssl" else (path, OURS)
        if row["release_rate"]:
            bars.append((f"{release.VERSION}, {name}", row["release_rate"], RELEASE))
        bars.append((f"worker, {name}", row["rate"], colour))
    return bars


def rates(results: Results) -> Figure:
    made, axes = figure(2, height=3.2)
    for panel, kind in zip(axes, ("assertions", "attestations"), strict=True):
        names, lengths, colours = zip(*rate_bars(results, kind), strict=True)
        bars = panel.barh(names, lengths, color=colours)
        panel.bar_label(bars, fmt="{:,.0f}", padding=3)
        panel.set(title=f"{kind.capitalize()} a CPU-second", xticks=[])
        panel.spines["bottom"].set_visible(False)
        panel.margins(x=0.25)
    return made


def latency(results: Results) -> Figure:
    made, [panel] = figure()
    for server, colour in (("worker", OURS), ("relay", OTHER)):
        rows = [row for row in results["latency"] if row["server"] == server]
        for level, style in (("p99", "o-"), ("p50", "o:")):
            points = [row["rate"] for row in rows], [row[f"{level}_ms"] for row in rows]
            panel.plot(*points, style, color=colour, label=f"{server}, {level}")
    panel.set(title="From a job's acknowledgement to its verdict", xlabel="assertions a second", ylabel="ms")
    panel.set(xlim=0, yscale="log")
    panel.legend(frameon=False)
    return made


def keys(results: Results) -> Figure:
    made, [panel] = figure()
    rows = results["keys"]
    bars = panel.bar([f"{row['keys']:,}" for row in rows], [row["jobs_per_cpu_second"] for row in rows], color=OURS)
    panel.bar_label(bars, fmt="{:,.0f}")
    panel.set(title="Assertions a CPU-second, with no broker", xlabel="keys stored, met in random order", yticks=[])
    panel.spines["left"].set_visible(False)
    panel.margins(y=0.15)
    return made


def pause(results: Results) -> Figure:
    made = Figure(figsize=(8, 6.5), layout="constrained")
    stories = list(dict.fromkeys(row["story"] for row in results["pause"]))
    for number, story in enumerate(stories):
        panel = made.add_subplot(len(stories), 1, number + 1)
        for row in (row for row in results["pause"] if row["story"] == story):
            panel.plot(*zip(*row["series"], strict=True), color=OURS, linewidth=1)
            if row["event"] != "nothing":
                began = row["series"][0][0] + LEAD_SECONDS
                panel.axvline(began, color=OTHER, linestyle=":")
                panel.annotate(f" {row['event']}", (began, 0.98), xycoords=("data", "axes fraction"), va="top", size=8)
        panel.set(title=f"The longest wait for a verdict, with {story}", ylabel="ms", xlabel="seconds")
        panel.set_ylim(0, 1.2 * panel.get_ylim()[1])
        panel.spines[["top", "right"]].set_visible(False)
    return made


def draw(results: Results, folder: Path) -> None:
    """Those for which there are results."""
    for plot, needs in ((rates, {"rates", "peers"}), (latency, {"latency"}), (keys, {"keys"}), (pause, {"pause"})):
        if needs <= results.keys():
            plot(results).savefig(folder / f"{plot.__name__}.png", dpi=110)
