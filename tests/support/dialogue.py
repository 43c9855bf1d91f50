"""Ann's conversation, and the parts of a server that have no call of their own."""

from memory.dialogue.dialogues import Dialogues
from memory.identity import DEFAULT_TENANT, Conversation, Owner

ANN = Owner(DEFAULT_TENANT, "ann")
TRIP = Conversation(ANN, "trip")


def update(api, session_id="trip", user_id="ann", **change):
    return api.Sessions.UpdateSession(user_id=user_id, session_id=session_id, **change)


def state(api, session_id="trip", user_id="ann"):
    return api.Sessions.GetSession(user_id=user_id, session_id=session_id)


async def slots(api, session_id="trip", user_id="ann"):
    return dict((await state(api, session_id, user_id)).slots)


def dialogues_of(api):
    return next(holder for holder in api.app.core.holders if isinstance(holder, Dialogues))


def hot_store_of(api):
    return next(holder for holder in api.app.core.holders if hasattr(holder, "count"))


def unsaved(redis):
    """How many conversations are marked as needing a snapshot."""
    return sum(redis.call("ZCARD", key) for key in redis.call("KEYS", "*:unsaved:*"))


async def saved(redis):
    return not unsaved(redis)
