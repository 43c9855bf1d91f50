"""Runs the benchmarks, and writes their sections of the benchmarks page and its plot."""

import argparse
import ast
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, table

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs/benchmarks.md"
PLOT = PAGE.with_name("speed.svg")

TITLES = {
    "speed": "Speed beside the peers",
    "strategies": "Strategies",
    "overload": "Overload",
    "interfaces": "Every interface",
    "classification": "Classifier and semantic cache",
    "knowledge": "Reference docs",
    "admission": "Admission and updates",
    "locomo": "Recall",
    "recall": "Search as memory grows",
    "dialogue": "Dialogue state",
    "anticipation": "Prefetch and activation",
    "readers": "Outside files",
    "soak": "Soak",
}


def run(name, data):
    """In a process of its own, so that one benchmark's heap does not slow the next."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", f"benchmarks.{name}", "--json", f"{folder}/figures"]
        command += ["--data", data] if data else []
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr[-4_000:]}")
        return [Figure(**fields) for fields in json.loads(Path(folder, "figures").read_bytes())]


def processor():
    """VNNI's instructions speed up the int8 encoder, which moves most figures."""
    info = Path("/proc/cpuinfo")
    vnni = info.exists() and "vnni" in info.read_text("utf-8")
    return f"{platform.machine()} cores {'with' if vnni else 'without'} VNNI"


def section(name, figures):
    method = ast.get_docstring(ast.parse((HERE / f"{name}.py").read_bytes())).partition("\n\n")[2]
    picture = f"![Latency and calls per second]({PLOT.name})\n\n" if name == "speed" else ""
    machine = f"{os.cpu_count()} {processor()}, Python {platform.python_version()}"
    command = f"`make bench ARGS={name}`, on {machine}."
    return f"## {TITLES[name]}\n\n{picture}{table(figures)}\n\n{method}\n\n{command}\n\n"


def plot(figures):
    from matplotlib import pyplot, rcParams

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fixed"})
    charts = defaultdict(dict)
    for chart, label, value in (figure.bar for figure in figures if figure.bar):
        charts[chart][label] = value
    picture, panels = pyplot.subplots(1, len(charts), figsize=(9, 2.4), layout="constrained")
    for panel, (title, bars) in zip(panels, charts.items(), strict=True):
        colours = ["#0b6e4f" if label == "Assemble" else "#a0a7ad" for label in bars]
        panel.bar_label(
            panel.barh([*bars], [*bars.values()], color=colours),
            fmt=lambda value: f"{value:.{0 if value > 100 else 1}f}",
            padding=3,
        )
        panel.set(title=title, xticks=[], xlim=(0, max(bars.values()) * 1.15))
        panel.invert_yaxis()
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    picture.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(TITLES)} (default: all but soak)")
    parser.add_argument("--data", help="the folder of evaluation sets")
    args = parser.parse_args()
    if unknown := set(args.names) - TITLES.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    for name in args.names or [name for name in TITLES if name != "soak"]:
        start = time.monotonic()
        figures = run(name, args.data)
        print(f"\n{name} took {time.monotonic() - start:.0f} s.\n", flush=True)
        if not figures:
            continue
        if name == "speed":
            plot(figures)
        opening, *parts = re.split("(?m)^(?=## )", PAGE.read_text("utf-8").rstrip() + "\n\n")
        sections = {part.partition("\n")[0][3:]: part for part in parts}
        sections[TITLES[name]] = section(name, figures)
        ordered = (sections.get(title, "") for title in TITLES.values())
        PAGE.write_text((opening + "".join(ordered)).rstrip() + "\n", "utf-8")


if __name__ == "__main__":
    main()
