"""What all events share. An event holds nothing itself: it passes each read and write to its draft."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast, overload

if TYPE_CHECKING:
    from ._draft import Draft

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """The invocation that an event belongs to."""

    agent: str
    session_id: str
    invocation_id: str
    #: What the caller passed to `invoke`. A resumed run keeps them.
    attributes: dict[str, Any]
    #: Who the caller was proved to be. A caller of the agent service can claim any attributes, but not this.
    identity: str | None
    #: Only in a sub-agent: who it works for, from the agent that the caller invoked down to its own parent.
    ancestors: list[dict[str, str]] | None
    #: Set when the run goes on from a pause that did not store its caller, so `attributes` say nothing.
    caller_unknown: bool


class ReadOnly(Generic[T]):
    """A field of an event. `key` is its name in the event table."""

    def __init__(self, key: str) -> None:
        self.key = key

    @overload
    def __get__(self, event: None, owner: type) -> ReadOnly[T]: ...
    @overload
    def __get__(self, event: Event, owner: type) -> T: ...
    def __get__(self, event: Event | None, owner: type) -> T | ReadOnly[T]:
        return self if event is None else cast(T, event._draft.read(self.key))


class Writable(ReadOnly[T]):
    """A field that a callback may assign, or edit in place."""

    if TYPE_CHECKING:

        def __set__(self, event: Event, value: T) -> None: ...


class Event:
    """The base of the ten events. A field that an event doesn't have just now is `None`."""

    __slots__ = ("_draft",)
    _draft: Draft

    #: The event's name, such as "BeforeToolCall".
    type: ClassVar[str]
    #: The same if this event is delivered again.
    id = ReadOnly[str]("id")
    #: Shared by a Before event and its After event.
    step_id = ReadOnly[str]("stepId")
    #: Whether this hook is only on trial, so that nothing it writes takes effect.
    shadow = ReadOnly[bool]("shadow")
    #: For guards: a few small values to keep with this decision, such as a score.
    evidence = Writable[Mapping[str, float | bool | str] | None]("evidence")

    def __init__(self, draft: Draft) -> None:
        object.__setattr__(self, "_draft", draft)

    @property
    def context(self) -> Context:
        given = self._draft.read("context")
        return Context(
            given["agent"],
            given["sessionId"],
            given["invocationId"],
            given["attributes"],
            given.get("identity"),
            given.get("ancestors"),
            given.get("callerUnknown", False),
        )

    @property
    def signal(self) -> threading.Event:
        """Set when this hook's answer is no longer wanted. An async hook is cancelled as well."""
        return self._draft.signal()

    def interrupt(self, name: str, reason: Any = None, *, expires_in_ms: float | None = None) -> Any:
        """Pauses the run for a person. Once it is resumed, the hook runs again and this returns their answer.

        It is for callbacks and guards of BeforeTools and BeforeToolCall.
        """
        request = {"name": name, "reason": reason, "expiresInMs": expires_in_ms}
        return self._draft.ask({key: value for key, value in request.items() if value is not None})

    def answered_by(self, name: str) -> dict[str, Any] | None:
        """The attributes of whoever answered this hook's question of that name, or None while it is unanswered."""
        return self._draft.approver_of(name)

    def __repr__(self) -> str:
        return f"<{self.type}Event {self.id}>"

    # A type checker that saw these would allow any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if not name.startswith("_"):
                self._draft.note_unknown_read(name)
            raise AttributeError(f'{self.type} has no field "{name}" for this hook')

        def __setattr__(self, name, value):
            field = getattr(self.__class__, name, None)
            self._draft.write(name, field.key if isinstance(field, ReadOnly) else None, value)

        def __delattr__(self, name):
            setattr(self, name, None)
