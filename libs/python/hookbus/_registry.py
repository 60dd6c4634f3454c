"""Collects a provider's hooks. Node checks their names and settings, as it does those of any hook."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ._errors import SetupError
from ._event import Event
from ._values import InvalidValue, tagged
from .events import HOOK_EVENTS, SETTINGS, HookOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

E = TypeVar("E", bound=Event)
HookFunction = Callable[[Any], object]


class HookProvider(Protocol):
    """A service: hooks that ship together. It may have a `version`, and any option of a hook as their default."""

    @property
    def name(self) -> str: ...

    def register_hooks(self, registry: HookRegistry) -> None: ...


class HookRegistry:
    """What `register_hooks` gets. Each method takes one event or a list, and a function that may be async."""

    def __init__(self, service: str, functions: list[HookFunction]) -> None:
        self._what = f'A hook of "{service}"'
        self._functions = functions
        self._hooks: list[dict[str, Any]] = []
        self._is_sealed = False

    def add_callback(
        self, events: type[E] | Sequence[type[E]], callback: Callable[[E], object], **options: Unpack[HookOptions]
    ) -> None:
        """Callbacks run one at a time, in order, and may write the event's writable fields."""
        self._add("callback", events, callback, options)

    def add_guard(
        self,
        events: type[E] | Sequence[type[E]],
        guard: Callable[[E], Awaitable[None] | None],
        **options: Unpack[HookOptions],
    ) -> None:
        """Guards run together after the last callback. One vetoes by setting `event.cancel`, and returns nothing."""
        self._add("guard", events, guard, options)

    def add_observer(
        self, events: type[E] | Sequence[type[E]], observer: Callable[[E], object], **options: Unpack[HookOptions]
    ) -> None:
        """Observers get events as they ended, and the agent doesn't wait. Content that is withheld reads as None."""
        self._add("observer", events, observer, options)

    def _add(self, kind: str, events: object, run: HookFunction, options: Mapping[str, object]) -> None:
        types: Any = events if isinstance(events, (list, tuple)) else [events]
        if self._is_sealed:
            raise SetupError(f"{self._what} came after its worker started. Add it in register_hooks.")
        if not types or not all(one in HOOK_EVENTS for one in types):
            raise SetupError(f"{self._what} has no event. Pass one that hookbus exports, such as BeforeToolCallEvent.")
        if not callable(run):
            raise SetupError(f"{self._what} has no function to run.")
        known = {"name": "name", **SETTINGS}
        if stray := next((name for name in options if name not in known), None):
            raise SetupError(f'{self._what} has no option "{stray}". Use any of {", ".join(known)}.')
        names = [one.type for one in types]
        self._hooks.append(
            {
                "kind": kind,
                "events": names if types is events else names[0],
                "options": _settings(self._what, {known[name]: value for name, value in options.items()}),
                "function": len(self._functions),
            }
        )
        self._functions.append(run)


def provider_from(given: Any) -> Any:
    """`given` is a provider, or a class of one."""
    if not callable(getattr(given, "register_hooks", None)):
        raise SetupError("A hook provider must be an object with a name and a register_hooks(self, registry) method.")
    return given() if isinstance(given, type) else given


def describe(provider: Any, functions: list[HookFunction]) -> dict[str, Any]:
    """A provider as data for Node. Its functions are added to `functions`, and named by place."""
    name = getattr(provider, "name", None)
    for meant, mistake in {**SETTINGS, "warm_up": "warmUp"}.items():
        if mistake != meant and hasattr(provider, mistake):
            raise SetupError(f'"{name}" has an attribute "{mistake}", which is no setting. Use {meant}.')

    registry = HookRegistry(str(name), functions)
    returned = provider.register_hooks(registry)
    registry._is_sealed = True
    if inspect.iscoroutine(returned):
        returned.close()
        raise SetupError(f'register_hooks of "{name}" is async, so its hooks could come too late. Use a plain def.')
    attributes = {"name": "name", "version": "version", **SETTINGS}
    settings = {key: getattr(provider, attribute, None) for attribute, key in attributes.items()}
    return {"settings": _settings(f'The provider "{name}"', settings), "hooks": registry._hooks}


def _settings(what: str, given: Mapping[str, object]) -> dict[str, Any]:
    settings = {}
    for key, value in given.items():
        try:
            if value is not None:
                settings[key] = tagged(value)
        except InvalidValue as error:
            raise SetupError(f"{what} is not valid: {key}: {error}.") from None
    return settings
