from tests.support.stores import postgres, postgres_server, redis, redis_server  # noqa: F401
