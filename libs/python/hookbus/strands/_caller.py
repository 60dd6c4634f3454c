"""The entry of Strands' `invocation_state` that says who is calling."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hookbus import SetupError

_CALLER_KEY = "hookbus"
_CALLER_FIELDS = ("attributes", "identity", "invocation_state")


def caller_in(invocation_state: Mapping[str, Any]) -> Mapping[str, Any]:
    # Strands moves the state down a level if the call has a keyword argument that it doesn't know.
    nested = invocation_state.get("invocation_state")
    caller = invocation_state.get(_CALLER_KEY, nested.get(_CALLER_KEY, {}) if isinstance(nested, Mapping) else {})
    # Strict, because with "attributes" misspelt the guards would not know who is calling.
    if not isinstance(caller, Mapping) or any(key not in _CALLER_FIELDS for key in caller):
        raise SetupError(f'invocation_state["hookbus"] must be a dict, with only: {", ".join(_CALLER_FIELDS)}.')
    if not isinstance(caller.get("identity"), str | None):
        raise SetupError('The identity in invocation_state["hookbus"] must be a string.')
    return caller


@contextmanager
def state_for_tool(shared: dict[str, Any], caller: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A tool's own `invocation_state`, from which a sub-agent takes its caller, and never the approver.

    Other invocations may be reading `shared`, as the nodes of a graph do. So it gets only what the tool itself writes.
    """
    given = {**shared, _CALLER_KEY: caller}
    own = dict(given)
    try:
        yield own
    finally:
        for key in (given.keys() | own.keys()) - {_CALLER_KEY}:
            if key not in own:
                shared.pop(key, None)
            elif key not in given or own[key] is not given[key]:
                shared[key] = own[key]
