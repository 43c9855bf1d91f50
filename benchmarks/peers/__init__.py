"""Runs the peers in an environment of their own, with their telemetry off."""

import asyncio
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import ROOT


async def ask_peers(**jobs):
    """Each name is a function of `measure.py`, with its arguments. Returns what each returned."""
    python = Path(os.environ.get("PEERS_VENV", ROOT / ".venv-peers"), "bin/python")
    with TemporaryDirectory() as folder:
        (file := Path(folder, "jobs.json")).write_text(json.dumps(jobs))
        quiet = {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder, "HF_HUB_DISABLE_TELEMETRY": "1"}
        quiet |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "TOKENIZERS_PARALLELISM": "false"}
        process = await asyncio.create_subprocess_exec(
            python,
            Path(__file__).with_name("measure.py"),
            file,
            env=os.environ | quiet,
            stderr=asyncio.subprocess.PIPE,
        )
        _, complaints = await process.communicate()
        if process.returncode:
            raise RuntimeError(complaints.decode()[-3_000:])
        return json.loads(file.read_bytes())
