import tracemalloc

from memory.dialogue.record import SLOT, Record, record_cache
from memory.dialogue.slot_types import slot_json


def test_a_cache_full_of_short_slots_takes_no_more_memory_than_its_limit():
    cache = record_cache(limit := 500_000)
    tracemalloc.start()
    try:
        for number in range(300):
            slots = {f"{SLOT}{name}": slot_json(number) for name in range(10)}
            cache[str(number)] = record = Record().changed(slots, 1)
            assert record.state.slots["9"] == number
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert "0" not in cache
    assert taken <= limit
