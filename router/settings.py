"""The `router` and `sources` settings."""

from typing import Annotated, Literal

from pydantic import Field, FilePath, SecretStr

from memory.config_file import AnyCase, AnySpelling, Section
from memory.identity import DEFAULT_TENANT
from router.strategy import Strategy


class RouterSettings(Section):
    strategy: Annotated[Strategy, AnySpelling] = Strategy.AUTO
    # How many plans scatter-gather retrieves for.
    branches: int = Field(2, ge=1, le=8)
    # With this many turns already speculating, AUTO runs further ones serially.
    max_speculating: int = Field(64, ge=0)
    # The default budget is the protected blocks plus this.
    context_tokens: int = Field(2_000, ge=0)
    # `o200k_base`, `cl100k_base`, or a Hugging Face model's name or folder.
    tokenizer: str = "o200k_base"
    # A store that takes longer is left out of the reply.
    store_deadline_seconds: float = Field(1.0, gt=0)


class SourceSettings(Section):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    address: str = Field(min_length=1)
    by: Annotated[Literal["query", "entity"], AnyCase] = "query"
    deadline_seconds: float = Field(1.0, gt=0)
    # Only a source that changes nothing and may see any turn should be called before the verdict.
    safe_to_call_early: bool = False
    limit: int = Field(8, ge=1, le=100)
    tenants: tuple[str, ...] = (DEFAULT_TENANT,)
    tls: bool = False
    ca_file: FilePath | None = None
    api_key: SecretStr | None = None
