"""Answers Node's calls of hooks. Plain functions run on threads, so one that waits holds up no other."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from ._channel import Channel, Frame
from ._draft import Draft
from ._lists import Held
from ._registry import HookFunction
from ._run import Run
from ._turns import Turns
from .events import HOOK_EVENTS

EVENTS_BY_NAME = {event.type: event for event in HOOK_EVENTS}
MAX_IDLE_THREADS = 8


class Server:
    def __init__(self, channel: Channel, turns: Turns, on_other: Callable[[Frame | None], None]) -> None:
        """`on_other` gets the frames that are not about hooks, and None once Node has gone."""
        self.functions: list[HookFunction] = []
        #: Where async hooks run. The owner runs it.
        self.loop = asyncio.new_event_loop()
        #: Makes a trace's context the current one.
        self.enter_trace: Callable[[dict[str, str]], object] | None = None
        #: Hears of what a hook has raised.
        self.on_error: Callable[[BaseException], None] | None = None
        self._channel = channel
        self._on_other = on_other
        self._held: dict[int, Held] = {}
        self._runs: dict[int, Run] = {}
        self._reading = turns
        #: One entry for each thread that is reading, or waiting to.
        self._idle: list[None] = []

    def start_thread(self) -> None:
        self._idle.append(None)
        threading.Thread(target=self._serve, name="hookbus", daemon=True).start()

    def _serve(self) -> None:
        """The thread that has read a call also runs it, as handing it over would add to every call's time."""
        while True:
            try:
                with self._reading:
                    job = self._next_job()
                    self._idle.pop()
                    if job and not self._idle:
                        self.start_thread()
            except BaseException:
                # With nobody reading, Node would wait in vain.
                self._on_other(None)
                raise
            if job is None:
                return
            contextvars.Context().run(job)
            del job
            if len(self._idle) >= MAX_IDLE_THREADS:
                return
            self._idle.append(None)

    def _next_job(self) -> Callable[[], None] | None:
        while frame := self._channel.receive():
            kind, number, body = frame
            if kind == "call":
                return self._prepare(number, body)
            if kind == "halt":
                if run := self._runs.get(number):
                    run.halt(self.loop)
            elif kind == "drop":
                for dropped in body:
                    self._held.pop(dropped, None)
            else:
                self._on_other(frame)
        self._on_other(None)
        return None

    def _prepare(self, number: int, call: dict[str, Any]) -> Callable[[], None]:
        held = self._held
        for item_number, value in call.pop("items"):
            held[item_number] = Held(item_number, value)
        lists: dict[str, list[Held]] = {key: [] for key in call["lists"]}
        for key, runs in call["lists"].items():
            for first, count in runs:
                lists[key].extend(map(held.__getitem__, range(first, first + count)))

        draft = Draft(call, lists, partial(self._channel.send, "late", call["hook"]))
        run = self._runs[number] = Run(draft, EVENTS_BY_NAME[call["event"]](draft), partial(self._reply, number))

        def job() -> None:
            if call["trace"] and self.enter_trace:
                self.enter_trace(call["trace"])
            run.start(self.functions[call["function"]], self.loop)

        return job

    def _reply(self, number: int, report: dict[str, Any]) -> None:
        error = self._runs.pop(number).error
        if error and self.on_error:
            self.on_error(error)
        # Most hooks pass an event untouched, and then neither end has anything to encode or repeat.
        self._channel.send("reply", number, report if any(report.values()) else None)
