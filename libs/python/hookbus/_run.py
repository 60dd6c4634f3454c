"""Runs one hook on one event, and reports how it ended."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ._draft import Draft
from ._event import Event
from ._oversights import running
from ._registry import HookFunction
from ._returned import describe_returned, why_it_never_ran

LIBRARY = str(Path(__file__).parent)


class Run:
    def __init__(self, draft: Draft, event: Event, reply: Callable[[dict[str, Any]], None]) -> None:
        self._draft = draft
        self._event = event
        self._reply = reply
        self._task: asyncio.Task[Any] | None = None
        self.error: BaseException | None = None

    def start(self, function: HookFunction, loop: asyncio.AbstractEventLoop) -> None:
        """Runs a plain function on this thread, and an async one on the loop. It needs a context of its own."""
        running.set(self._draft)
        try:
            returned = function(self._event)
        except BaseException as error:
            self._end(None, error)
            return
        if returned is not None and inspect.isawaitable(returned):
            loop.call_soon_threadsafe(self._start_task, returned)
        else:
            self._end(returned, None)

    def halt(self, loop: asyncio.AbstractEventLoop) -> None:
        self._draft.halt()
        # In a later turn of the loop than the task's first, so that the task is there to hear it.
        loop.call_soon_threadsafe(loop.call_soon, self._cancel)

    def _start_task(self, awaitable: Awaitable[object]) -> None:
        self._task = asyncio.create_task(self._finish(awaitable))

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _finish(self, awaitable: Awaitable[object]) -> None:
        if self._draft.is_halted:
            asyncio.get_running_loop().call_soon(self._cancel)
        try:
            returned = await awaitable
            while inspect.isawaitable(returned):
                returned = await returned
            # A task that it didn't await has not even begun. As in TypeScript, what that does at once still counts.
            await asyncio.sleep(0)
        except BaseException as error:
            self._end(None, error)
        else:
            self._end(returned, None)

    def _end(self, returned: object, error: BaseException | None) -> None:
        try:
            if returned is not None and (problem := why_it_never_ran(returned)):
                self._draft.note_misuse(problem)
            report = self._draft.close(succeeded=error is None)
            if returned is not None and returned is not self._event and not self._draft.holds(returned):
                report["returned"] = describe_returned(returned)
        except Exception as unreadable:
            # Such as a dict that another thread is still changing.
            report, error = self._draft.close(succeeded=False), unreadable
        self.error = error
        if error is not None:
            report["thrown"] = describe_error(error)
        self._reply(report)


def describe_error(error: BaseException) -> dict[str, Any]:
    """`frames` leave out this library's own, and start with the innermost."""
    frames = [
        {"file": frame.f_code.co_filename, "line": line, "name": frame.f_code.co_name}
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith((LIBRARY, "<"))
    ]
    try:
        message = str(error)
    except Exception:
        message = ""
    return {"name": type(error).__name__, "message": message, "frames": frames[::-1]}
