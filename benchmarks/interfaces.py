"""Every call, command and integration, at the usual size and at ten times it.

Each size has a server of its own, filled with generated text. A figure reads "usual / ten times".
Calls go one by one, each with a text not seen before, and give their median. Commands and the hook
are whole processes with compiled bytecode, as pip installs them; each command runs once. The
plug-in's added time is the median chat through a real LiteLLM proxy with memory on, less that with
memory off, less that of a bare Assemble, in shuffled order. It is good to about 1 ms, and so can
fall below zero. The proxy's model is simulated.
"""

import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import httpx

from benchmarks.harness import Figure, main
from memory_steward.client import Client
from memory_steward.v1.sessions_pb2 import GetSessionRequest
from memory_steward.v1.sessions_pb2_grpc import SessionsStub
from server.rpc import services
from tests.support import litellm_proxy as litellm
from tests.support.knowledge import entry, sync, write_manifest, write_pages
from tests.support.memory import facts
from tests.support.model_server import simulated_model
from tests.support.schemas import descriptor_set
from tests.support.servers import COMMAND, eventually, serving_process

ME = {"user_id": "ann"}
CHAT = {**ME, "session_id": "chat"}
THINGS = "billing search mail export gateway ledger scheduler importer archive webhook".split()  # noqa: SIM905
PARTS = "timeout index queue cache schema certificate quota replica backup budget".split()  # noqa: SIM905


@dataclass(frozen=True)
class Size:
    characters: int = 100
    turns: int = 200
    facts: int = 50
    users: int = 20
    chunks: int = 100
    nodes: int = 20
    messages: int = 4


USUAL = Size()
SIZES = USUAL, Size(*(10 * count for count in astuple(USUAL)))


class World:
    """One server's content, and new texts of its size."""

    def __init__(self, api, size, folder):
        self.api, self.size, self.folder = api, size, folder
        self.random = random.Random(0)

    def topic(self):
        pick = self.random.choice
        return f"the {pick(THINGS)} {pick(PARTS)} of zone {self.random.randrange(10**5)}"

    def text(self, characters=None):
        text = f"Why does {self.topic()} fail in acme?"
        while len(text) < (characters or self.size.characters) - 30:
            text = f"It began after we changed {self.topic()}. {text}"
        return text

    def fact(self):
        return f"We keep {self.topic()} in region {self.random.randrange(10**5)}."

    def turn(self):
        ids = {"session_id": f"old-{self.random.randrange(20)}", "turn_id": self.topic()}
        return {"turn": {**ids, "input": self.text(60), "output": "Check it.", "judged": True}}

    def graph(self):
        nodes = [{"name": f"Unit {n}", "description": self.fact()} for n in range(self.size.nodes)]
        return json.dumps({"entities": nodes})

    async def fill(self):
        size, api = self.size, self.api
        records = [self.turn() for _ in range(size.turns)]
        records += [{"fact": {"text": self.fact()}} for _ in range(size.facts)]
        for start in range(0, len(records), 500):
            await api.Memory.Import(**ME, records=records[start : start + 500])
        for number in range(size.users):
            await api.Memory.Import(user_id=f"user-{number}", records=[self.turn()])
        await api.ContextGraph.ImportGraph(**ME, content=self.graph().encode())
        pages = {
            f"{page}.md": "".join(f"# On {self.topic()}\n\n{self.fact()}\n\n" for _ in range(10))
            for page in range(size.chunks // 10)
        }
        docs = write_pages(self.folder / "docs", pages)
        for version in ("1.0", "1.1"):
            self.manifest = write_manifest(self.folder, entry(docs, "acme", version))
            await sync(api, self.manifest)

    async def settle(self):
        """Wait for admission in the background, which must not be charged to the next call."""
        self.fact_ids = [fact.id for fact in await facts(self.api)]

    async def leave_trace(self):
        """For `Explain`. Every `Forget` erases it."""
        self.request_id = (await self.api.Router.Assemble(**CHAT, input=self.text())).request_id


def requests(world):
    """Each call's repeats and fields, in an order in which what is deleted has been made."""
    text, fact = world.text, world.fact
    schema = descriptor_set("string city = 1;")

    def workflow(number):
        return {"name": f"t{number}", "kind": "TRIGGER_KIND_WORKFLOW", "schedule": "0 9 * * 1"}

    return {
        "Router.Assemble": (40, lambda n: {**CHAT, "input": text(), "provider": 1}),
        "Router.Prefetch": (20, lambda n: {**CHAT, "input": f"Remind me. {text()}"}),
        "Router.Activate": (10, lambda n: {**ME, "text": f"Unit {n}. {text()}"}),
        "Diagnostics.Explain": (10, lambda n: {"request_id": world.request_id}),
        "Diagnostics.GetStats": (5, lambda n: {}),
        "Steward.Classify": (20, lambda n: {**CHAT, "input": text()}),
        "Steward.Admit": (10, lambda n: {**ME, "input": f"{fact()} {text()}"}),
        "Sessions.UpdateSession": (20, lambda n: {**CHAT, "slots": {"city": str(n)}}),
        "Sessions.GetSession": (20, lambda n: CHAT),
        "Sessions.RegisterSchema": (5, lambda n: {"domain": f"d{n}", "descriptor_set": schema}),
        "Sessions.ListSchemas": (10, lambda n: {}),
        "Sessions.RecordTurn": (20, lambda n: {**CHAT, "input": text(), "output": text()}),
        "Memory.Search": (20, lambda n: {**ME, "query": text(), "limit": 10}),
        "Memory.ListFacts": (10, lambda n: ME),
        "Memory.Export": (3, lambda n: ME),
        "Memory.Import": (5, lambda n: {**ME, "records": [world.turn() for _ in range(10)]}),
        "Memory.CorrectFact": (
            5,
            lambda n: {**ME, "fact_id": world.fact_ids.pop(), "text": f"I own {THINGS[n]}."},
        ),
        "Memory.Forget": (5, lambda n: {**ME, "fact_id": world.fact_ids.pop()}),
        "Knowledge.Sync": (1, lambda n: {"manifest": str(world.manifest)}),
        "Knowledge.GetStatus": (10, lambda n: {}),
        "Knowledge.Rollback": (1, lambda n: {"product": "acme"}),
        "Knowledge.Prune": (3, lambda n: {"product": "acme"}),
        "Knowledge.ListDeployments": (10, lambda n: {}),
        "ContextGraph.PutNodes": (10, lambda n: {**ME, "nodes": [{"name": f"New {n}"}]}),
        "ContextGraph.AnnotateNode": (10, lambda n: {**ME, "name": "Unit 1", "beliefs": [fact()]}),
        "ContextGraph.ListNodes": (10, lambda n: ME),
        "ContextGraph.DeleteNodes": (10, lambda n: {**ME, "names": [f"New {n}"]}),
        "ContextGraph.ImportGraph": (3, lambda n: {**ME, "content": world.graph().encode()}),
        "Triggers.PutTrigger": (5, lambda n: {**ME, "trigger": workflow(n)}),
        "Triggers.GetActivation": (10, lambda n: ME),
        "Triggers.DeleteTrigger": (5, lambda n: {**ME, "name": f"t{n}"}),
    }


def commands(world):
    folder, me, text = world.folder, ["--user", "ann"], world.text
    (folder / "graph.yaml").write_text(world.graph())
    (folder / "slots.bin").write_bytes(descriptor_set("string city = 1;"))
    (folder / "turns.jsonl").write_text(json.dumps(world.turn()))
    return {
        "health": [],
        "assemble": [*me, text()],
        "explain": [world.request_id],
        "stats": [],
        "memory admit": [*me, "I live in Oslo."],
        "memory search": [*me, text()],
        "memory list": me,
        "memory correct": [*me, world.fact_ids.pop(), "I like tea."],
        "memory export": me,
        "memory import": [*me, folder / "turns.jsonl"],
        "memory forget": [*me, "--fact", world.fact_ids.pop()],
        "session update": [*me, "--session", "chat", "city=Oslo"],
        "session show": [*me, "--session", "chat"],
        "session register": ["trips", folder / "slots.bin"],
        "session schemas": [],
        "knowledge plan": [world.manifest],
        "knowledge sync": [world.manifest],
        "knowledge status": [],
        "knowledge rollback": ["acme", "1.1"],
        "knowledge prune": ["acme"],
        "knowledge log": [],
        "graph import": [*me, folder / "graph.yaml"],
        "graph note": [*me, "Unit 2", "--belief", world.fact()],
        "graph show": me,
        "graph delete": [*me, "Unit 3"],
        "activation add": [*me, "weekly", "--workflow", "0 9 * * 1"],
        "activation fire": [*me, f"Unit 4. {text()}"],
        "activation show": me,
        "activation remove": [*me, "weekly"],
    }


async def elapsed_ms(start):
    began = time.perf_counter()
    call = start()
    if hasattr(call, "__aiter__"):
        [_ async for _ in call]
    else:
        assert not getattr(await call, "degraded", False)
    return (time.perf_counter() - began) * 1000


async def time_calls(world):
    medians = {}
    for name, (repeats, fields) in requests(world).items():
        service, method = name.split(".")
        send = getattr(getattr(world.api, service), method)
        sends = [partial(send, **fields(number)) for number in range(repeats)]
        medians[name] = statistics.median([await elapsed_ms(one) for one in sends])
        await world.settle()
    return medians


def time_client(world):
    """What the key, the deadline and the retry policy add to a bare stub."""
    request, extra = GetSessionRequest(**CHAT), []
    with Client(world.api.address) as client, grpc.insecure_channel(world.api.address) as channel:
        bare = SessionsStub(channel)
        for _ in range(100):
            start = time.perf_counter()
            client.sessions.GetSession(request)
            middle = time.perf_counter()
            bare.GetSession(request)
            extra.append((2 * middle - start - time.perf_counter()) * 1000)
    return statistics.median(extra)


def process_ms(world, command, stdin=""):
    environment = os.environ | {
        "MEMORY_STEWARD_ADDRESS": world.api.address,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(world.folder.parent / "bytecode"),
    }
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "-hook:" not in done.stderr, (command, done.stderr)
    return (time.perf_counter() - start) * 1000


def time_processes(world):
    listed, times = commands(world), {}
    if world.size is USUAL:
        for group in dict.fromkeys(name.split()[0] for name in listed):
            process_ms(world, [*COMMAND, group, "--help"])
    for name, arguments in listed.items():
        times[name] = process_ms(world, [*COMMAND, *name.split(), *arguments])
    hook = [sys.executable, "-m", "memory_steward.hook", "--user", "ann", "--timeout", "30"]
    for name, flags in (("inline", ["--inline"]), ("prefetch", [])):
        runs = []
        for _ in range(5):
            event = json.dumps({"session_id": "chat", "prompt": world.text()})
            runs.append(process_ms(world, [*hook, *flags], event))
            # Let the detached process end.
            time.sleep(0 if flags else 0.15)
        times[name] = statistics.median(runs)
    return times


async def time_plugin(world, url):
    history = [
        {"role": ("user", "assistant")[number % 2], "content": world.text(200)}
        for number in range(world.size.messages)
    ]

    async def chat(key):
        messages = [*history, {"role": "user", "content": world.text()}]
        headers = {"authorization": f"Bearer {key}", "x-memory-session-id": "chat"}
        body = {"model": "chat", "messages": messages}
        reply = await http.post("/chat/completions", json=body, headers=headers)
        return "x-memory-request-id" in reply.raise_for_status().headers

    async def with_memory():
        assert await chat("sk-ann")

    def bare():
        fields = {"input": world.text(), "provider": 1, "history_turns": len(history) // 2}
        return world.api.Router.Assemble(**CHAT, **fields)

    without_memory = partial(chat, "sk-ann:off")
    times = {start: [] for start in (with_memory, without_memory, bare)}
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as http:
        await eventually(partial(chat, "sk-ann"))
        for _ in range(40):
            for start in world.random.sample(list(times), 3):
                # The proxy logs, and the server records and admits, after the last reply.
                await asyncio.sleep(0.02 if world.size is USUAL else 0.04)
                await world.settle()
                times[start].append(await elapsed_ms(start))
    medians = {start: statistics.median(ms) for start, ms in times.items()}
    return medians[with_memory] - medians[without_memory] - medians[bare]


async def measure(data):
    address, runs = litellm.free_address(), []
    async with AsyncExitStack() as stack:
        root, proxy = Path(stack.enter_context(TemporaryDirectory())), None
        if litellm.VENV.exists():
            model, config = stack.enter_context(simulated_model()), litellm.config_with_keys(root)
            opening = litellm.litellm_proxy(root, config, address, model.url)
            proxy = await stack.enter_async_context(opening)
        for number, size in enumerate(SIZES):
            (folder := root / str(number)).mkdir()
            async with serving_process(folder / "data", listen=address) as api:
                world = World(api, size, folder)
                await world.fill()
                await world.leave_trace()
                times = await time_calls(world)
                await world.leave_trace()
                times["client"] = await asyncio.to_thread(time_client, world)
                if proxy:
                    times["plug-in"] = await time_plugin(world, proxy)
                runs.append(times | await asyncio.to_thread(time_processes, world))
        return figures(runs, list(requests(world)), list(commands(world)))


def figures(runs, calls, command_names):
    def pair(name):
        return " / ".join(f"{run[name]:.{int(run[name] < 20)}f}" for run in runs)

    def listed(names):
        return ", ".join(f"{name.replace('.', ' ').split()[-1]} {pair(name)}" for name in names)

    def within(title, name, ms):
        return Figure(
            title, f"{pair(name)} ms", f"at most {ms} ms", all(r[name] <= ms for r in runs)
        )

    sizes = ", ".join(f"{count} {name}" for name, count in vars(USUAL).items())
    rows = [Figure("The usual size", sizes)]
    for name, service in services().items():
        if name != "ContextSource":
            own = [f"{name}.{method.name}" for method in service.methods]
            untimed = "".join(f", {call} not timed" for call in own if call not in calls)
            rows.append(Figure(f"{name} calls, ms", listed(c for c in own if c in calls) + untimed))
    rows.append(Figure("The client, over a bare stub", f"{pair('client')} ms"))
    groups = {}
    for name in command_names:
        groups.setdefault(f"`{name.split()[0]}`" if " " in name else "Other", []).append(name)
    rows += [Figure(f"{group} commands, ms", listed(names)) for group, names in groups.items()]
    # The target is for starting up, and these two go on to wait for the docs to be read.
    quick = [name for name in command_names if name not in ("knowledge plan", "knowledge sync")]
    slowest = max(quick, key=runs[0].get)
    title, met = (
        "Slowest command at the usual size, `plan` and `sync` apart",
        runs[0][slowest] < 400,
    )
    rows.append(Figure(title, f"{slowest}: {runs[0][slowest]:.0f} ms", "under 400 ms", met))
    rows += [within(f"The hook, {name}", name, 150) for name in ("prefetch", "inline")]
    title = "The LiteLLM plug-in, over Assemble"
    if "plug-in" not in runs[0]:
        return [*rows, Figure(title, "not run: LiteLLM is not installed", "at most 2 ms")]
    if min(run["plug-in"] for run in runs) < -1:
        return [*rows, Figure(title, "not known: the machine was too busy", "at most 2 ms")]
    return [*rows, within(title, "plug-in", 2)]


if __name__ == "__main__":
    main(measure)
