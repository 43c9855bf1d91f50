"""The `prefetch` and `activation` settings."""

from typing import Annotated

from pydantic import Field

from memory.config_file import AnyCase, Section
from memory.fetching import Places
from memory.verdict import Intent


class PrefetchSettings(Section):
    enabled: bool = True
    # The gates must allow outside sources too.
    intents: tuple[Annotated[Intent, AnyCase], ...] = (Intent.RECALL,)
    # For each user.
    hourly_cap: int = Field(30, ge=0)
    # For each tenant.
    daily_budget: int = Field(10_000, ge=0)
    expiry_seconds: float = Field(300, gt=0, le=86_400)
    reuse_similar: bool = True
    similarity: float = Field(0.85, gt=0, le=1)
    # How long a source gets in the background, for prefetch and activation alike.
    timeout_seconds: float = Field(60, gt=0)


class ActivationSettings(Section):
    # Off, triggers still select context, but nothing is loaded ahead.
    enabled: bool = True
    poll_seconds: float = Field(5, gt=0)
    calendar_seconds: float = Field(300, gt=0, le=86_400)
    mail_seconds: float = Field(60, gt=0, le=86_400)
    # How many users' working sets load at once.
    concurrency: int = Field(64, ge=1, le=1_000)
    # How many working sets, and how many triggers, are begun each second.
    pace: float = Field(10, gt=0)
    # People and entities loaded from outside sources, for each user and kind of trigger.
    hourly_cap: int = Field(120, ge=0)
    # After this many firings in a row without a use, a trigger is loaded one time in four.
    patience: int = Field(20, ge=1)
    # By tenant: the folders and hosts that a caller with an API key may name in a trigger.
    allowed: dict[str, Places] = Field(default_factory=dict)
