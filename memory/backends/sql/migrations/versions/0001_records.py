"""The records."""

import importlib
import pkgutil

from alembic import op

from memory.backends import sql
from memory.backends.sql.schema import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    for module in pkgutil.iter_modules(sql.__path__, f"{sql.__name__}."):
        importlib.import_module(module.name)
    metadata.create_all(op.get_bind())
