"""Values on the pipe: JSON, with `{"$bytes": …}`, `{"$zero": "-"}`, and one more `$` on a key that has one."""

import base64
import json
import marshal
import math
from decimal import Decimal
from typing import Any

MAX_DEPTH = 128
MAX_EXACT_INT = 2**53
# Later versions of the format depend on reference counts, so equal values could differ in it.
MARSHAL_VERSION = 2


class InvalidValue(TypeError):
    """A value that no event can hold. Its message quotes no content."""


def decode(text: str) -> Any:
    return (_decode_tagged if '"$' in text else _decode_plain)(text)[0]


def tagged(value: Any, depth: int = 0) -> Any:
    """A copy that `json.dumps` writes without loss. Raises `InvalidValue`."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, (int, float)):
        return _tagged_number(value)
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": base64.b64encode(value).decode()}
    if depth > MAX_DEPTH:
        raise InvalidValue(f"it contains itself, or is nested more than {MAX_DEPTH} deep")
    if isinstance(value, (list, tuple)):
        return [tagged(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_escaped(key): tagged(item, depth + 1) for key, item in value.items()}
    # With its module, as numpy has a class that is named bool.
    name = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
    raise InvalidValue(f"it holds an instance of {name}, and only JSON values and bytes are allowed")


def pack(value: Any) -> bytes:
    """A snapshot, from which `unpack` makes copies far more quickly than `copy.deepcopy` would."""
    return marshal.dumps(value, MARSHAL_VERSION)


def unpack(packed: bytes) -> Any:
    return marshal.loads(packed)


def is_unchanged(packed: bytes, value: Any) -> bool:
    """Unlike `==`, it tells True from 1."""
    try:
        return pack(value) == packed
    except ValueError:
        return False


def _tagged_number(number: float) -> Any:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise InvalidValue(f"it holds {number}, and only JSON values and bytes are allowed")
        return {"$zero": "-"} if number == 0 and math.copysign(1, number) < 0 else number
    if abs(number) > MAX_EXACT_INT and Decimal(repr(float(Decimal(number)))) != number:
        raise InvalidValue("it holds a whole number that would lose digits in JavaScript. Write it as a string")
    return number


def _escaped(key: object) -> str:
    if not isinstance(key, str):
        raise InvalidValue(f"it holds a key of type {type(key).__name__}, and only strings are allowed")
    return "$" + key if key.startswith("$") else key


def _untagged(fields: dict[str, Any]) -> Any:
    if "$bytes" in fields:
        return base64.b64decode(fields["$bytes"])
    if "$zero" in fields:
        return -0.0
    return {key.removeprefix("$"): value for key, value in fields.items()}


_decode_plain = json.JSONDecoder().raw_decode
_decode_tagged = json.JSONDecoder(object_hook=_untagged).raw_decode
