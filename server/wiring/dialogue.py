"""Hot state and dialogue state: in process, or on Redis."""

from memory.backends.sql.dialogues import DialogueRows
from memory.dialogue.dialogues import Dialogues
from memory.dialogue.embedded import EmbeddedStore
from memory.dialogue.record import RecordStore
from memory.dialogue.shared import SharedStore
from memory.hot import HotStore, LocalHotStore
from server.wiring.core import Core


async def open_dialogue(core: Core) -> tuple[HotStore, Dialogues]:
    settings = core.settings.sessions
    hot = LocalHotStore(core.clock, settings.hot_megabytes << 20)
    dialogues = Dialogues(_on_records(core), settings)
    core.holders.extend((hot, dialogues))
    return hot, dialogues


def _on_records(core: Core) -> RecordStore:
    settings = core.settings.sessions
    rows = DialogueRows(core.database)
    if core.database.shared:
        return SharedStore(rows, settings.cache_megabytes << 20)
    store = EmbeddedStore(rows, settings.cache_megabytes << 20)
    core.background.spawn("survey of conversations", store.survey())
    core.background.every("saving modes", settings.snapshot_seconds, store.save_modes)
    core.stack.push_async_callback(store.save_modes)
    return store
