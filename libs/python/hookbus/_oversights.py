"""Python only prints a line when a check is never awaited, or raises where nobody looks. Its guard must not pass."""

import asyncio
import threading
import traceback
import warnings
from contextvars import ContextVar
from types import CoroutineType
from typing import Any

from ._draft import Draft
from ._event import Event
from ._executors import watch_executors

#: The draft of the hook that is running.
running: ContextVar[Draft] = ContextVar("hookbus_draft")

_warn_of_unawaited = vars(warnings)["_warn_unawaited_coroutine"]


def fail_oversights(loop: asyncio.AbstractEventLoop) -> None:
    watch_executors()
    # The interpreter calls this to give the warning. A filter would do too, until some library turns warnings off.
    vars(warnings)["_warn_unawaited_coroutine"] = _on_unawaited
    if getattr(threading.excepthook, "__module__", None) == __name__:
        return
    report_thread = threading.excepthook
    report_task = loop.get_exception_handler() or type(loop).default_exception_handler

    def on_thread_error(failure: threading.ExceptHookArgs) -> None:
        _blame(failure.exc_value, "thread")
        report_thread(failure)

    def on_task_error(loop: asyncio.AbstractEventLoop, failure: dict[str, Any]) -> None:
        _blame(failure.get("exception"), "task")
        report_task(loop, failure)

    threading.excepthook = on_thread_error
    if getattr(report_task, "__module__", None) != __name__:
        loop.set_exception_handler(on_task_error)


def _on_unawaited(coroutine: "CoroutineType[Any, Any, Any]") -> None:
    if draft := running.get(None):
        draft.note_misuse(f"coroutine '{coroutine.__qualname__}' was never awaited. Add the missing await")
    else:
        _warn_of_unawaited(coroutine)


def _blame(error: BaseException | None, where: str) -> None:
    """Fails the hooks whose events the code that raised was working on, if they are still running."""
    for frame, _ in traceback.walk_tb(error.__traceback__ if error else None):
        for value in list(frame.f_locals.values()):
            if issubclass(type(value), Event):
                value._draft.note_misuse(f"a {where} that had its event raised {type(error).__name__}. Handle that")
