"""Reference docs for a test server."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory


def write_pages(folder, pages):
    """Make a docs folder from {"guide/start.md": text}."""
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def entry(docs, product, version="1.0", **fields):
    required = {"product": product, "version": version, "status": "active"}
    return {**required, "source_url": str(docs), **fields}


def write_manifest(folder, *entries):
    (manifest := Path(folder, "knowledge.yaml")).write_text(json.dumps(entries), "utf-8")
    return manifest


async def sync(api, manifest, **options):
    """Sync a manifest, and return the outcome of each entry."""
    replies = api.Knowledge.Sync(manifest=str(manifest), timeout=600, **options)
    return [reply.outcome async for reply in replies if reply.HasField("outcome")]


async def sync_docs(api, docs, product, version="1.0", **fields):
    """Make a folder, or {"page.md": text}, the live docs. `fields` are the manifest entry's."""
    with TemporaryDirectory() as folder:
        docs = write_pages(Path(folder, "docs"), docs) if isinstance(docs, dict) else docs
        listed = entry(Path(docs).absolute(), product, version, **fields)
        [outcome] = await sync(api, write_manifest(folder, listed))
    return outcome


async def references(api, text, **fields):
    """What `Assemble` retrieves for a user who has no memories."""
    fields = {"user_id": "reader", "mode_override": "MODE_ENGINEERING", **fields}
    reply = await api.Router.Assemble(input=text, **fields)
    return list(reply.envelope.retrieval_context.relevance_filtered_facts)
