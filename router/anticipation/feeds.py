"""Registered triggers: read when they are put, and again whenever they are due."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from memory.backends.sql.triggers import TriggerRecords
from memory.background import Background
from memory.clock import Clock
from memory.errors import StewardError
from memory.fetching import Access, Places, local_path
from memory.graph.occasions import TriggerKind
from memory.graph.triggers import Outlook, Trigger
from memory.identity import Owner
from memory.redaction import redact
from router.anticipation import events, locations, outlooks
from router.anticipation.definitions import Definition
from router.anticipation.parser_process import ParserProcess
from router.anticipation.settings import ActivationSettings
from router.anticipation.working_sets import WorkingSets

MAX_PROBLEMS = 20
_AT_ONCE = 8


class Feeds:
    def __init__(
        self,
        records: TriggerRecords,
        working_sets: WorkingSets,
        parser: ParserProcess,
        background: Background,
        clock: Clock,
        settings: ActivationSettings,
    ) -> None:
        self._records = records
        self._working_sets = working_sets
        self._background = background
        self._clock = clock
        self._settings = settings
        self._parser = parser
        self._threads = ThreadPoolExecutor(2 * _AT_ONCE, "trigger-reader")
        self._reading = asyncio.Semaphore(_AT_ONCE)

    async def put(
        self, owner: Owner, epoch: int, name: str, definition: Definition, *, keyed: bool
    ) -> tuple[Trigger, Outlook]:
        written = definition.model_dump_json(exclude_unset=True)
        trigger, now = Trigger(owner, name, definition.kind, written, keyed), self._clock()
        outlook = await self._read(trigger, now)
        due_at = self._next_due(now)[trigger.kind]
        await self._records.put(trigger, outlook, epoch=epoch, now=now, due_at=due_at)
        return replace(trigger, read_at=now, problems=outlook.problems), outlook

    async def poll(self) -> None:
        """Read the triggers that are due, at a steady pace, with a slow one holding up no other."""
        self._parser.stop_if_idle()
        now = self._clock()
        while due := await self._records.claim_due(now, self._next_due(self._clock()), _AT_ONCE):
            for trigger in due:
                await self._reading.acquire()
                self._background.spawn("reading a trigger", self._read_again(trigger))
                await asyncio.sleep(1 / self._settings.pace)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _next_due(self, now: datetime) -> dict[TriggerKind, datetime]:
        usual = now + timedelta(seconds=self._settings.calendar_seconds)
        mail = now + timedelta(seconds=self._settings.mail_seconds)
        return {**dict.fromkeys(TriggerKind, usual), TriggerKind.MAIL: mail}

    async def _read_again(self, trigger: Trigger) -> None:
        try:
            now = self._clock()
            try:
                outlook = await self._read(trigger, now)
            except StewardError as error:
                if str(error) != trigger.failure:
                    await self._records.set_failure(trigger, str(error))
                return
            if outlook.occasions is not None:
                await self._records.update(trigger, outlook, now)
            elif trigger.failure:
                await self._records.set_failure(trigger, "")
        finally:
            self._reading.release()

    async def _read(self, trigger: Trigger, now: datetime) -> Outlook:
        definition = Definition.model_validate_json(trigger.definition)
        try:
            outlook = await self._outlook(trigger, definition, now)
        except StewardError as error:
            raise type(error)(definition.discreetly(str(error))) from None
        problems = [redact(problem) for problem in outlook.problems[:MAX_PROBLEMS]]
        if (more := len(outlook.problems) - MAX_PROBLEMS) > 0:
            problems[-1] = f"and {more + 1:,} more"
        return replace(outlook, problems=tuple(problems))

    async def _outlook(self, trigger: Trigger, definition: Definition, now: datetime) -> Outlook:
        # Checked at every reading, so that a place taken out of the settings is read no more.
        places = self._settings.allowed.get(trigger.owner.tenant, Places())
        access = Access(trigger.keyed, places, "activation.allowed")
        match trigger.kind:
            case TriggerKind.CALENDAR:
                content, fingerprint = await self._in_thread(
                    partial(locations.calendar, definition, access)
                )
                # The week that was expanded moves on each day.
                if (mark := f"{fingerprint} {now.date()}") == trigger.mark:
                    return Outlook(mark)
                expand = partial(outlooks.of_calendar, trigger, definition, content, mark, now)
                return await self._parser.run(expand)
            case TriggerKind.MAIL:
                run = self._parser.run if local_path(definition.location) else self._in_thread
                mail = await run(partial(locations.mail, definition, access, trigger.mark))
                if mail.mark == trigger.mark:
                    return Outlook(mail.mark)
                around, _ = await self._working_sets.around(trigger.owner)
                return events.of_mail(trigger, mail, around, now)
            case TriggerKind.WORKFLOW:
                return await self._in_thread(
                    partial(outlooks.of_workflow, trigger, definition, now)
                )
            case _:
                return outlooks.of_deadline(trigger, definition, now)

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
