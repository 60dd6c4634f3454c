"""What a hook returns is not read. These find the values which show that its author thought otherwise."""

import dataclasses
import inspect
from collections.abc import Mapping
from contextlib import AsyncContextDecorator, ContextDecorator
from enum import Enum
from functools import partial
from typing import Any

#: Enough of a returned text to tell whether it is a word such as "deny".
VERDICT_LENGTH = 32


def why_it_never_ran(returned: object) -> str | None:
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        return "it is a generator, so its body never ran. Take out the yield"
    if inspect.isroutine(returned) or isinstance(returned, (partial, ContextDecorator, AsyncContextDecorator)):
        return "it returned a function or a context manager, which nothing runs. Check its decorators and parentheses"
    return None


def describe_returned(returned: object) -> dict[str, Any]:
    is_error = issubclass(returned if isinstance(returned, type) else type(returned), BaseException)
    return {"outline": _outline(returned), "isError": is_error}


def _outline(returned: object) -> Any:
    """As much of a value as Node needs, to tell whether it was meant as a verdict."""
    if isinstance(returned, Enum):
        return {**_outline({returned.name: True}), type(returned).__name__: True}
    if isinstance(returned, bool):
        return returned
    if isinstance(returned, str):
        return returned[:VERDICT_LENGTH]
    if isinstance(returned, Mapping):
        return {str(key).lstrip("$"): value is not False for key, value in returned.items()}
    if isinstance(returned, (int, float)):
        return 0
    if isinstance(returned, tuple) and returned and isinstance(returned[0], (bool, str, Enum)):
        # As in `return False, "No drops"`.
        return _outline(returned[0])
    if type(returned) in (list, tuple):
        return []
    # As in `return Deny("No drops")`, or `return Result(allowed=False)`.
    return _outline({type(returned).__name__: True, **_public_attributes(returned)})


def _public_attributes(value: Any) -> dict[str, object]:
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = list(getattr(value, "_fields" if isinstance(value, tuple) else "__dict__", ()))
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}
