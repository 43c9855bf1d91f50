"""Live conversations as Redis hashes, with the marks that say which ones need a snapshot.

A change and its mark are one step, so on a cluster they must share a slot. Conversations are
therefore spread over a fixed number of shards, each with one hash tag and one set of marks.
"""

from collections import defaultdict
from collections.abc import Mapping

from memory.backends.redis.connection import RedisConnection
from memory.dialogue.record import Change, Record

# The first digit of a conversation's key.
SHARDS = "0123456789abcdef"

# A Redis that has restarted or failed over may hold an older copy than the records do. So a hash
# is `live` only in the run of Redis in which it was last compared with its snapshot.
_HEAD = """
local hash, marks = KEYS[1], KEYS[2]
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
local sequence, compared = unpack(redis.call('HMGET', hash, '#sequence', '#run'))
local live = compared == run
"""
_READ = f"""{_HEAD}
if not live then return false end
if sequence == ARGV[1] then return 1 end
return redis.call('HGETALL', hash)
"""
# No JSON value is empty, so an empty one means removal. Removals go first, as a full Redis lets a
# script finish once it has written.
_SWAP = f"""{_HEAD}
local key, before, after = ARGV[1], ARGV[2], ARGV[3]
if not live or sequence ~= before then return 0 end
for i = 4, #ARGV, 2 do
  if ARGV[i + 1] == '' then redis.call('HDEL', hash, ARGV[i]) end
end
for i = 4, #ARGV, 2 do
  if ARGV[i + 1] ~= '' then redis.call('HSET', hash, ARGV[i], ARGV[i + 1]) end
end
redis.call('HSET', hash, '#sequence', after)
redis.call('PERSIST', hash)
redis.call('ZADD', marks, after, key)
return 1
"""
_RESUME = f"""{_HEAD}
local key, saved, idle = ARGV[1], ARGV[2], ARGV[3]
if sequence and tonumber(sequence) > tonumber(saved) then
  redis.call('HSET', hash, '#run', run)
  return redis.call('HGETALL', hash)
end
redis.call('DEL', hash)
redis.call('HSET', hash, '#sequence', saved, '#run', run)
for i = 4, #ARGV, 1000 do redis.call('HSET', hash, unpack(ARGV, i, math.min(i + 999, #ARGV))) end
redis.call('EXPIRE', hash, idle)
redis.call('ZREM', marks, key)
return 1
"""
_MARKED = "return redis.call('ZRANGE', KEYS[1], 0, ARGV[1] - 1, 'WITHSCORES')"
_MARKED_OF = """
local found = {}
for _, key in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  if string.sub(key, 1, #ARGV[1]) == ARGV[1] then found[#found + 1] = key end
end
return found
"""
_UNMARK = """
for i = 2, #KEYS do
  local key, saved = ARGV[2 * i - 2], ARGV[2 * i - 1]
  local marked = redis.call('ZSCORE', KEYS[1], key)
  if marked and tonumber(marked) <= tonumber(saved) then
    redis.call('ZREM', KEYS[1], key)
    redis.call('EXPIRE', KEYS[i], ARGV[1])
  end
end
"""


class DialogueHashes:
    """A hash has an expiry only while it has no mark."""

    def __init__(self, redis: RedisConnection, namespace: str, idle_seconds: int) -> None:
        self._redis = redis
        self._namespace = namespace
        self._idle_seconds = idle_seconds

    async def read(self, key: str, known: Record | None) -> Record | None:
        """None if it must be resumed. If `known` is still true, no field is sent."""
        reply = await self._redis.run(_READ, self._keys(key), known.sequence if known else "")
        return known if reply == 1 else reply and _record(reply)

    async def swap(self, key: str, before: int, after: int, change: Change) -> bool:
        fields = _flat(change)
        return bool(await self._redis.run(_SWAP, self._keys(key), key, before, after, *fields))

    async def resume(self, key: str, snapshot: Record) -> Record:
        """Put the snapshot in place unless Redis has something newer, and return what holds."""
        fields = _flat(snapshot.fields)
        head = key, snapshot.sequence, self._idle_seconds
        reply = await self._redis.run(_RESUME, self._keys(key), *head, *fields)
        return snapshot if reply == 1 else _record(reply)

    async def marked(self, shard: str, limit: int | None) -> dict[str, int]:
        """The sequences of the shard's unsaved conversations, those changed longest ago first."""
        reply = await self._redis.run(_MARKED, [self._marks(shard)], limit or 0)
        return {key.decode(): int(float(score)) for key, score in _pairs(reply)}

    async def marked_of(self, owner_key: str) -> list[str]:
        keys = await self._redis.run(_MARKED_OF, [self._marks(owner_key[0])], owner_key)
        return [key.decode() for key in keys]

    async def unmark(self, saved: Mapping[str, Record]) -> None:
        """Let these conversations expire, but for any that have changed again."""
        by_shard = defaultdict(list)
        for key in saved:
            by_shard[key[0]].append(key)
        for shard, keys in by_shard.items():
            hashes = [self._keys(key)[0] for key in keys]
            pairs = (part for key in keys for part in (key, str(saved[key].sequence)))
            await self._redis.run(
                _UNMARK, [self._marks(shard), *hashes], self._idle_seconds, *pairs
            )

    def _keys(self, key: str) -> tuple[str, str]:
        return f"{self._namespace}:dialogue:{{{key[0]}}}{key[1:]}", self._marks(key[0])

    def _marks(self, shard: str) -> str:
        return f"{self._namespace}:unsaved:{{{shard}}}"


def _flat(fields: Change) -> list[bytes]:
    return [part for name, value in fields.items() for part in (name.encode(), value or b"")]


def _pairs(flat: list[bytes]) -> zip[tuple[bytes, bytes]]:
    return zip(flat[::2], flat[1::2], strict=True)


def _record(reply: list[bytes]) -> Record:
    fields = {name.decode(): value for name, value in _pairs(reply)}
    del fields["#run"]
    return Record(int(fields.pop("#sequence")), fields)
