"""Making every stored vector again, after a change of encoder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from memory.backends.sql.personal import OwnRecords, PersonalRecords
from memory.encoding import EncoderPool
from memory.identity import Owner, Revision
from memory.personal.features import Features, features_of
from memory.personal.turns import turn_vector

_BATCH = 200


async def reindex(
    records: PersonalRecords, encoders: EncoderPool, progress: Callable[[int], object]
) -> int:
    """Returns how many turns and facts it encoded. If it is cut short, run it again."""
    total = 0
    for owner in await records.owners():
        serials = await records.read(owner, lambda own: own.turns.serials())
        for start in range(0, len(serials), _BATCH):
            total += await _turns(records, encoders, owner, serials[start : start + _BATCH])
            progress(total)
        total += await _facts(records, encoders, owner)
        progress(total)
    return total


async def _turns(
    records: PersonalRecords, encoders: EncoderPool, owner: Owner, serials: Sequence[int]
) -> int:
    features: Mapping[str, Features] = {
        turn.id: features_of(turn_vector(await encoders.encode_many(turn.texts)), *turn.texts)
        for turn in await records.read(owner, lambda own: own.turns.numbered(serials))
    }

    def work(own: OwnRecords, revision: Revision) -> None:
        for id, new in features.items():
            own.turns.set_features(id, new, revision.turns)

    await records.write(owner, work, counters=["turns"], patient=True)
    return len(features)


async def _facts(records: PersonalRecords, encoders: EncoderPool, owner: Owner) -> int:
    facts = (await records.read(owner, lambda own: own.facts.all())).values()
    vectors = await encoders.encode_many([fact.text for fact in facts])
    changed = {
        fact.id: replace(fact, features=features_of(vector, fact.text))
        for fact, vector in zip(facts, vectors, strict=True)
    }
    await records.write(owner, lambda own, _: own.facts.save(changed), patient=True)
    return len(changed)
