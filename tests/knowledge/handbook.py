"""Small docs of a made-up message queue, and ways to look at a server that has them."""

import random

from tests.support.knowledge import references

QUESTION = "How many times is a failed delivery retried?"


def handbook(retries=3):
    return {
        "delivery.md": (
            f"# Delivery\n\n## Retries\n\nA failed delivery is retried {retries} times, and then "
            "moves to the dead letter queue.\n\n```toml\n[delivery]\n\n"
            f"retries = {retries}\n```\n\n## Ordering\n\nMessages with the same key arrive in the "
            "order in which they were sent.\n"
        ),
        "guide/security.md": (
            "# Security\n\n## Certificates\n\nBrokers prove who they are with TLS certificates.\n\n"
            "## Errors\n\nERR_CONN_42 means that the broker closed the socket mid-handshake.\n"
        ),
    }


def filler(words, sections, seed=0):
    """One page of that many sections, each of a dozen of these words."""
    chance, pool = random.Random(seed), words.split()
    texts = (" ".join(chance.choices(pool, k=12)) for _ in range(sections))
    return {f"{pool[0]}.md": "".join(f"## {n}\n\n{text}.\n\n" for n, text in enumerate(texts))}


def queue_filler(sections, seed=0):
    words = "broker queue topic message consumer offset partition socket replica lag commit batch"
    return filler(words, sections, seed)


async def served(api, text=QUESTION):
    """The versions that the envelope's references name."""
    found = await references(api, text, product="ferry")
    return {entry.source.partition(",")[0].removeprefix("ferry ") for entry in found}


async def states(api):
    """Each edition's version and state, latest deployment first."""
    products = (await api.Knowledge.GetStatus()).products
    return [(e.version, word(e, "state")) for product in products for e in product.editions]


async def audit(api):
    """Each event's action and version, oldest first."""
    events = (await api.Knowledge.ListDeployments()).deployments
    return [(word(event, "action"), event.version) for event in reversed(events)]


def word(message, field):
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return "_".join(values[getattr(message, field)].name.lower().split("_")[2:])


def collections(data_dir):
    return sorted(path.name for path in (data_dir / "vectors").glob("*ref_*"))
