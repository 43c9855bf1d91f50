from tests.support.stores import postgres, postgres_server  # noqa: F401
