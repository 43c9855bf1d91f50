"""Short ways to ask for a prompt and look into it."""

import re

from memory_steward.v1.verdict_pb2 import Mode

DOCS = {
    "retries.md": "# Retries\n\nFerry {version} retries a failed job after a pause that you set.",
    "workers.md": "# Workers\n\nA Ferry {version} worker finishes its jobs when it gets SIGTERM.",
}


def docs_of(version):
    return {name: text.format(version=version) for name, text in DOCS.items()}


async def assemble(api, text, user_id="ann", **fields):
    return await api.Router.Assemble(user_id=user_id, input=text, **fields)


def entries(reply):
    return list(reply.envelope.retrieval_context.relevance_filtered_facts)


def texts(reply):
    return [entry.text for entry in entries(reply)]


def mode(reply):
    return Mode.Name(reply.verdict.mode).removeprefix("MODE_").lower()


def editions(reply):
    return [(e.product, e.version) for e in reply.verdict.eligibility.references]


def tagged(text, mode, intent="lookup", confidence=0.99):
    """A turn that tells `by_tag`, a simulated LLM, how to read it."""
    return f"{text} <{mode} {intent} {confidence}>"


def by_tag(message):
    mode, intent, confidence = re.search(r"<(\w+) (\w+) ([\d.]+)>", message).groups()
    return {"mode": mode, "intent": intent, "confidence": float(confidence)}


def llm_steward(llm, cache=False):
    endpoint = {"base_url": llm.url, "model": "simulated", "deadline_seconds": 30}
    return {"backend": "llm", "llm": endpoint, "cache": {"enabled": cache}}


def source_at(source, name="wiki", **fields):
    early = {"safe_to_call_early": True, "deadline_seconds": 30}
    return {"name": name, "address": source.address, **early, **fields}
