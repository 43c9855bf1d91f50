"""A trigger as its caller defines it, checked."""

from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from memory.config_file import Section
from memory.fetching import local_path, without_secrets
from memory.graph.entries import Name
from memory.graph.occasions import MAX_NAMED, Participant, TriggerKind

_MAX_MINUTES = 60 * 24 * 31
_ABOUT = {"time_zone", "lead_minutes", "people", "entities"}
# The field that each kind needs, and the others that it takes.
_FIELDS = {
    TriggerKind.CALENDAR: ("location", {"password_file", "time_zone", "lead_minutes"}),
    TriggerKind.MAIL: ("location", {"password_file"}),
    TriggerKind.WORKFLOW: ("schedule", {*_ABOUT, "duration_minutes"}),
    TriggerKind.DEADLINE: ("due", _ABOUT),
}

Line = Annotated[str, Field(max_length=2_000)]
Named = Annotated[tuple[Name, ...], Field(max_length=MAX_NAMED)]


class Definition(Section):
    kind: TriggerKind
    location: Line = ""
    password_file: Line = ""
    schedule: Line = ""
    due: Line = ""
    time_zone: Line = "UTC"
    lead_minutes: int | None = Field(None, le=_MAX_MINUTES)
    duration_minutes: int | None = Field(None, ge=1, le=_MAX_MINUTES)
    people: Named = ()
    entities: Named = ()

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind not in _FIELDS:
            raise ValueError("kind must be calendar, workflow, deadline or mail")
        needed, others = _FIELDS[self.kind]
        if not getattr(self, needed):
            raise ValueError(f"a {self.kind} trigger needs its {needed}")
        if extra := self.model_fields_set - {"kind", needed, *others}:
            raise ValueError(f"a {self.kind} trigger takes no {min(extra)}")
        for place in filter(None, (self.location, self.password_file)):
            if (path := local_path(place)) and not path.is_absolute():
                raise ValueError("give an absolute path, as the server reads it")
        if self.password_file and not local_path(self.password_file):
            raise ValueError("password_file must be a path")
        if self.location and not local_path(self.location):
            url = urlsplit(self.location)
            if url.password is not None:
                raise ValueError("the URL would be stored: put its password in a password_file")
            if self.password_file and not url.username:
                raise ValueError("with a password_file, the URL must name its user, as user@host")
        return self

    @property
    def lead(self) -> timedelta:
        usual = 24 * 60 if self.kind is TriggerKind.DEADLINE else 30
        return timedelta(minutes=usual if self.lead_minutes is None else self.lead_minutes)

    def discreetly(self, text: str) -> str:
        """A calendar's URL is its password, so `text` loses all of it that follows the host."""
        if self.kind is not TriggerKind.CALENDAR or local_path(self.location):
            return text
        path = urlsplit(self.location).path
        text = text.replace(self.location, without_secrets(self.location))
        return text.replace(path, "/…") if len(path) > 1 else text


def participant(written: str) -> Participant:
    """From a name, an address or "Name <address>"."""
    if written.endswith(">") and "<" in written:
        name, _, address = written[:-1].rpartition("<")
        return Participant(name.strip(' "'), address.strip())
    return Participant("", written) if "@" in written else Participant(written)
