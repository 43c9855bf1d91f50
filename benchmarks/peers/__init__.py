"""Runs the peers in an environment of their own, with their telemetry off."""

import asyncio
import json
import os
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import ROOT


@asynccontextmanager
async def peers():
    """Yields `ask(name, **arguments)`, which calls that function of `measure.py` in one process."""
    python = Path(os.environ.get("PEERS_VENV", ROOT / ".venv-peers"), "bin/python")
    with TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        quiet = {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder, "HF_HUB_DISABLE_TELEMETRY": "1"}
        quiet |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "TOKENIZERS_PARALLELISM": "false"}
        process = await asyncio.create_subprocess_exec(
            python,
            Path(__file__).with_name("measure.py"),
            env=os.environ | quiet,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            limit=2**26,
        )

        async def ask(name, /, **arguments):
            process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
            if not (answer := await process.stdout.readline()):
                raise RuntimeError(Path(log.name).read_text("utf-8")[-3_000:])
            return json.loads(answer)

        try:
            yield ask
        finally:
            process.stdin.close()
            await process.wait()
