import asyncio
import json
import os
import shutil
import subprocess
import sys

from tests.support.memory import fact_texts
from tests.support.model_server import ANSWER
from tests.support.servers import ROOT

FACT = "Our billing service runs on PostgreSQL 16."
QUESTION = "Which database does our billing service run on?"


async def run(*command, stdin="", cwd=ROOT, **environment):
    done = await asyncio.to_thread(
        subprocess.run,
        command,
        input=stdin,
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_the_plain_gateway_carries_a_fact_into_the_next_chat(steward, model):
    async def say(session, words):
        return await run(
            *(sys.executable, "examples/plain_gateway.py", "ann", session, "local"),
            stdin=f"\n{words}\n",
            MEMORY_STEWARD_ADDRESS=steward.address,
            OPENAI_BASE_URL=model.url,
            OPENAI_API_KEY="unused",
        )

    assert await say("monday", FACT) == f"{ANSWER}\n"
    assert await fact_texts(steward)
    await say("tuesday", QUESTION)
    assert "PostgreSQL 16" in model.requests[-1]["messages"][-1]["content"]


async def test_the_node_example_gets_a_prompt_that_holds_its_fact(steward, needs, tmp_path):
    needs("npm", "Install Node.js.")
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    folder = shutil.copytree(ROOT / "examples/node", tmp_path / "examples/node")
    await run("npm", "install", "--ignore-scripts", "--no-audit", "--prefer-offline", cwd=folder)
    printed = await run(
        *("node", "assemble.js", "bob", FACT, QUESTION),
        cwd=folder,
        MEMORY_STEWARD_ADDRESS=steward.address,
    )
    assert "PostgreSQL 16" in json.loads(printed)["messages"][-1]["content"]


async def test_every_load_payload_is_accepted(needs):
    needs("grpcurl", "Install it.")
    printed = await run(sys.executable, "-m", "load", "--total", "5", "--rps", "20")
    assert printed.count(", 0 errors, p50") == len(list(ROOT.glob("load/*.json")))


def test_the_ghz_configs_count_errors_and_never_repeat_a_text():
    for path in ROOT.glob("load/*.json"):
        config = json.loads(path.read_text())
        entries = json.loads((ROOT / config["data-file"]).read_text("utf-8"))
        texts = {entry.get("input") or entry["query"] for entry in entries}
        assert config["count-errors"] is True
        assert len(texts) == len(entries) > 10
        assert all("{{.RequestNumber}}" in text for text in texts)
