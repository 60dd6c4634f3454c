"""Fires events at hooks, for pytest or any other runner. It needs Node.js, but no NATS and no agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, Generic, Literal, TypeVar, cast

from ._engine import Engine
from ._errors import HookError, SetupError
from ._event import Event, ReadOnly
from ._registry import HookProvider
from .events import HOOK_EVENTS, Decision

__all__ = ["FireResult", "StreamResult", "fire", "fire_every_split", "fire_stream"]

E = TypeVar("E", bound=Event)
Providers = HookProvider | type[HookProvider] | Sequence[HookProvider]

_engine = cache(Engine)


@dataclass(frozen=True)
class FireResult(Generic[E]):
    #: What the agent would go by. "unmatched": each hook's `tools` or `agents` ruled it out, so none ran.
    outcome: Literal["passed", "unmatched", "cancelled", "interrupted", "failed"]
    #: The event's fields as the hooks left them.
    event: E
    decisions: list[Decision]
    cancelled_by: dict[str, str] | None
    #: The questions that are left unanswered.
    interrupts: list[dict[str, Any]]
    #: Only with `expect_failure`.
    failure: HookError | None


@dataclass(frozen=True)
class StreamResult:
    outcome: Literal["passed", "unmatched", "cancelled", "failed"]
    #: All that the caller got. After a cancel or a failure, it is what had been let go by then.
    text: str
    #: That text, in the pieces in which the caller got it.
    released: list[str]
    decisions: list[Decision]
    cancelled_by: dict[str, str] | None
    #: Only with `expect_failure`.
    failure: HookError | None


def fire(
    providers: Providers, event: type[E], fields: Mapping[str, Any] | None = None, **options: Any
) -> FireResult[E]:
    """Fires one event as an agent would. Fields that are left out get defaults.

    Raises `HookError` if any hook fails, and `SetupError` for input that no agent would send. The options are `agent`,
    `attributes`, `identity`, `answers`, `approver`, `session_id`, `invocation_id`, `step_id`, `tool_names` and
    `expect_failure`.
    """
    if event not in HOOK_EVENTS:
        raise SetupError("fire() got no event. Pass one that hookbus exports, such as BeforeToolCallEvent.")
    result = _ask("fire", providers, event.type, _camel_keys(fields or {}), _camel_keys(options))
    left = {name: result["event"].get(field.key) for name, field in vars(event).items() if isinstance(field, ReadOnly)}
    return FireResult(
        result["outcome"],
        cast(E, SimpleNamespace(**left)),
        result["decisions"],
        result.get("cancelledBy"),
        result["interrupts"],
        _failure_in(result),
    )


def fire_stream(
    providers: Providers, chunks: Sequence[str], fields: Mapping[str, Any] | None = None, **options: Any
) -> StreamResult:
    """Streams a reply through the hooks on ModelText, as a model that wrote it in these chunks would."""
    return _streamed(_ask("fireStream", providers, chunks, _camel_keys(fields or {}), _camel_keys(options)))


def fire_every_split(
    providers: Providers, text: str, fields: Mapping[str, Any] | None = None, **options: Any
) -> StreamResult:
    """Streams a text whole, cut at each place, and character by character. Raises if the results differ."""
    return _streamed(_ask("fireEverySplit", providers, text, _camel_keys(fields or {}), _camel_keys(options)))


def _ask(method: str, providers: Providers, *arguments: object) -> dict[str, Any]:
    listed: list[object] = list(providers) if isinstance(providers, Sequence) else [providers]
    answer: dict[str, Any] = _engine().ask(method, listed, list(arguments))
    if "error" in answer:
        raise (SetupError if answer["isSetup"] else AssertionError)(answer["error"])
    if "outcome" not in answer and (failure := _failure_in(answer)):
        raise failure
    return answer


def _streamed(result: dict[str, Any]) -> StreamResult:
    return StreamResult(
        result["outcome"],
        result["text"],
        result["released"],
        result["decisions"],
        result.get("cancelledBy"),
        _failure_in(result),
    )


def _failure_in(result: dict[str, Any]) -> HookError | None:
    if "failure" not in result:
        return None
    failure = HookError(**result["failure"])
    failure.__cause__ = _engine().raised
    return failure


def _camel_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    def camel(name: str) -> str:
        first, *rest = name.split("_")
        return first + "".join(word.capitalize() for word in rest)

    return {camel(name): value for name, value in given.items() if value is not None}
