"""An executor keeps what its work raises until someone asks. A hook that never asks must not pass for that."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial, wraps
from types import FunctionType
from typing import Any

from ._draft import Draft
from ._event import Event

#: Enough for an event in a closure, in a decorated function, in the partial that `asyncio.to_thread` makes.
_MAX_WRAPPERS = 4

_UNFINISHED = "its work in an executor had not finished. Wait for the future's result, or use an observer"


@cache
def watch_executors() -> None:
    submit: Callable[..., Future[Any]] = ThreadPoolExecutor.submit
    run_in_executor = asyncio.BaseEventLoop.run_in_executor

    @wraps(submit)
    def watched_submit(pool: ThreadPoolExecutor, /, *work: Any, **keywords: Any) -> Future[Any]:
        future = submit(pool, *work, **keywords)
        for draft in set(_drafts_in([*work, *keywords.values()])):
            draft.last_checks.append(_Asking(future).problem)
        return future

    # The loop itself asks the pool's future, and moves what it finds to a future of its own.
    @wraps(run_in_executor)
    def watched_run(loop: asyncio.BaseEventLoop, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:
        future = run_in_executor(loop, executor, func, *args)
        for draft in set(_drafts_in([func, *args])):
            draft.last_checks.append(partial(_problem_on_loop, future))
        return future

    ThreadPoolExecutor.submit = watched_submit  # type: ignore[method-assign,assignment]
    asyncio.BaseEventLoop.run_in_executor = watched_run  # type: ignore[method-assign,assignment]


class _Asking:
    """Notes whether anyone has asked a pool's future how it ended, or has given it up."""

    def __init__(self, future: Future[Any]) -> None:
        self._future = future
        self._asked = False
        for name in ("result", "exception", "cancel"):
            setattr(future, name, partial(self._ask, getattr(future, name)))

    def _ask(self, method: Callable[..., object], *args: object, **keywords: object) -> object:
        # `wait` looks for an exception only to know when to return, and tells the hook nothing of it.
        is_wait = method.__name__ == "exception" and sys._getframe(1).f_globals.get("__name__") == Future.__module__
        self._asked = self._asked or not is_wait
        return method(*args, **keywords)

    def problem(self) -> str | None:
        if self._asked:
            return None
        return _raised(self._future.exception()) if self._future.done() else _UNFINISHED


def _problem_on_loop(future: asyncio.Future[Any]) -> str | None:
    if not future.done():
        return _UNFINISHED
    # This is how asyncio marks an exception that nobody has retrieved.
    return _raised(future.exception()) if future._log_traceback else None


def _raised(error: BaseException | None) -> str | None:
    if error is None:
        return None
    return f"its work in an executor raised {type(error).__name__}, and nothing asked for the result. Ask the future"


def _drafts_in(values: Iterable[object], depth: int = _MAX_WRAPPERS) -> Iterator[Draft]:
    """Only work that has the event counts, as a library that a hook calls may have background work of its own."""
    for value in values:
        if issubclass(type(value), Event):
            yield value._draft  # type: ignore[attr-defined]
        elif depth:
            yield from _drafts_in(_held_by(value), depth - 1)


def _held_by(value: object) -> Iterator[object]:
    if isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, FunctionType):
        yield from value.__defaults__ or ()
        for cell in value.__closure__ or ():
            # A variable that has no value yet.
            with contextlib.suppress(ValueError):
                yield cell.cell_contents
