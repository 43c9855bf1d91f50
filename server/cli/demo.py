"""`memory-steward demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory


def define(parser: ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    print("Starting a throwaway server. The first start downloads a 23 MB model.", flush=True)
    import uvloop

    from server.demo.tour import play

    with TemporaryDirectory(prefix="memory-steward-demo-") as folder:
        uvloop.run(play(Path(folder)))
