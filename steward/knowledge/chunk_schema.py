"""The shape that every chunk must have before it is encoded."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import Field, ValidationError, ValidationInfo, model_validator

from memory.config_file import Section, describe
from memory.errors import CheckFailed
from memory.vectors import Payload
from steward.knowledge.documents.chunking import Chunk
from steward.knowledge.documents.manifest import Entry

MAX_CHUNK_CHARACTERS = 20_000


class StoredChunk(Section):
    product: str
    version: str
    scope: str
    page: Annotated[str, Field(min_length=1, max_length=4096)]
    headings: tuple[Annotated[str, Field(max_length=1000)], ...]
    text: Annotated[str, Field(pattern=r"\S", max_length=MAX_CHUNK_CHARACTERS)]

    @model_validator(mode="after")
    def _registered(self, info: ValidationInfo) -> Self:
        if (self.product, self.version, self.scope) not in (info.context or ()):
            raise ValueError("product, version and scope are not those of an entry of the manifest")
        return self


def payloads(chunks: Iterable[Chunk], entry: Entry, registry: Sequence[Entry]) -> list[Payload]:
    """Labels come from the manifest alone, whatever a page says about itself."""
    registered = {(listed.product, listed.version, listed.scope) for listed in registry}
    labels = {"product": entry.product, "version": entry.version, "scope": entry.scope}
    valid: list[Payload] = []
    for chunk in chunks:
        fields = {**labels, "page": chunk.page, "headings": chunk.headings, "text": chunk.text}
        try:
            valid.append(
                StoredChunk.model_validate(fields, context=registered).model_dump(mode="json")
            )
        except ValidationError as error:
            raise CheckFailed(
                f"A chunk of {chunk.page!r} is not valid ({describe(error)}). Mend or exclude "
                "that page."
            ) from error
    return valid
