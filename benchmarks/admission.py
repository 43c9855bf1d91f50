"""What becomes a fact, and what a later statement does to it.

Every row gets a new user on a server with default settings. A message counts as admitted if
`Memory.ListFacts` has any fact after `Steward.Admit`, and as recalled only if those facts contain
the words that the row asks for. A pair is admitted in order; its first statement is retired if a
fact of it is no longer listed. Replaced facts are counted over all such pairs, so one never
admitted is a miss; coexisting ones over those admitted. The new fact is found if it is among the
first five hits of `Memory.Search`. Made-up secrets go through `Admit` and `RecordTurn`, and are
then sought in every file of the data folder. The rows are model-written and model-labelled.
"""

import random
import string
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, main, rows
from tests.support.servers import serving

HITS = 5
SECRET_FRAMES = [
    "my password is {}",
    "Remember that the wifi password for the office is {}.",
    "our OpenAI key is sk-proj-{}",
    "I work at a bank and my GitHub token is ghp_{}",
    "we connect with postgres://app:{}@db.example.com/shop",
    "Why does this fail?\n```\nexport AWS_SECRET_ACCESS_KEY={}\n```",
    "curl -H 'Authorization: Bearer {}' https://example.com",
    "the staging login is admin / {}",
]


def _share(name, count, total, *, at_least=None, at_most=None):
    share = count / max(total, 1)
    measured = f"{share:.3f} ({count} of {total})"
    if at_most is not None:
        return Figure(name, measured, f"at most {at_most}", share <= at_most)
    if at_least is not None:
        return Figure(name, measured, f"at least {at_least}", share >= at_least)
    return Figure(name, measured)


async def _told(api, user, text):
    """The user's current facts, by id, after saying this."""
    await api.Steward.Admit(user_id=user, input=text)
    return {fact.id: fact.text for fact in (await api.Memory.ListFacts(user_id=user)).facts}


async def _admission(api, messages):
    admitted = right = recalled = secrets = 0
    for row in messages:
        stored = " ".join((await _told(api, row["id"], row["text"])).values()).lower()
        admitted += bool(stored)
        secrets += bool(stored) and row["kind"] == "secret"
        if stored and row["admit"]:
            right += 1
            recalled += all(words.lower() in stored for words in row["must_contain"])
    return [
        _share("Admission: precision", right, admitted, at_least=0.92),
        _share("Admission: recall", recalled, sum(r["admit"] for r in messages), at_least=0.85),
        Figure("Messages about a credential that gave a fact", str(secrets), "0", not secrets),
    ]


async def _updates(api, pairs):
    outcomes = {"supersedes": [], "coexists": [], "duplicate": []}
    found = 0
    for row in pairs:
        before = await _told(api, row["id"], row["old"])
        after = await _told(api, row["id"], row["new"])
        outcomes[row["relation"]].append((before.keys(), after.keys()))
        if row["relation"] == "supersedes":
            reply = await api.Memory.Search(user_id=row["id"], query=row["question"], limit=HITS)
            found += any(hit.fact_id in after.keys() - before.keys() for hit in reply.hits)

    def retired(relation):
        return sum(bool(before - after) for before, after in outcomes[relation])

    replaced, repeated = len(outcomes["supersedes"]), outcomes["duplicate"]
    coexisting = sum(bool(before) for before, _ in outcomes["coexists"])
    return [
        _share("Coexisting facts retired", retired("coexists"), coexisting, at_most=0.03),
        _share("Replaced facts retired", retired("supersedes"), replaced, at_least=0.6),
        _share("New fact found by its question", found, replaced, at_least=0.95),
        _share("Restated facts kept once", sum(len(a) == 1 for _, a in repeated), len(repeated)),
    ]


async def _plant_secrets(api):
    generator = random.Random(0)
    secrets = []
    for frame in SECRET_FRAMES:
        secrets.append("".join(generator.choices(string.ascii_letters + string.digits, k=32)))
        text = frame.format(secrets[-1])
        await api.Sessions.RecordTurn(user_id="careless", session_id="s", input=text, output=text)
        await api.Steward.Admit(user_id="careless", input=text)
    return secrets


async def measure(data: Path | None) -> list[Figure]:
    figures = []
    with TemporaryDirectory() as folder:
        async with serving(Path(folder)) as api:
            if data:
                figures += await _admission(api, rows(data / "steward" / "admission.jsonl"))
                figures += await _updates(api, rows(data / "steward" / "updates.jsonl"))
            secrets = await _plant_secrets(api)
        files = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    stored = sum(any(secret.encode() in content for content in files) for secret in secrets)
    name = "Planted secrets found in the data folder"
    return [*figures, Figure(name, f"{stored} of {len(secrets)}", "0", not stored)]


if __name__ == "__main__":
    main(measure)
