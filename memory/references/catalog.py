"""Which reference docs a tenant has."""

from dataclasses import dataclass

from memory.verdict import Edition


@dataclass(frozen=True, slots=True)
class Product:
    """`names` are all the ways that users write it. `retained` includes `live`, newest first."""

    name: str
    names: tuple[str, ...]
    live: Edition | None
    retained: tuple[Edition, ...]
    default: bool = False
