"""The JSON of the host API, in which bytes are {"$bytes": "<base64>"}."""

import base64
import json
import re
from typing import Any

_RESERVED = re.compile(r"\$+bytes")


def dumps(value: object) -> str:
    """Raises `TypeError` or `ValueError` for what has no JSON form."""
    return json.dumps(_tagged(value), separators=(",", ":"), allow_nan=False)


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_untagged) if '$bytes"' in text else json.loads(text)


def reconcile(original: Any, judged: Any) -> Any:
    """`judged`, with the parts of `original` that it left alone: `original` itself if the two are equal.

    The engine holds every number as a double. So 1.0 comes back as 1, and a 64-bit id comes back rounded.
    """
    if isinstance(original, dict) and isinstance(judged, dict):
        fields = {key: reconcile(original[key], value) if key in original else value for key, value in judged.items()}
        same = fields.keys() == original.keys() and all(value is original[key] for key, value in fields.items())
        return original if same else fields
    if isinstance(original, list) and isinstance(judged, list):
        items = [*map(reconcile, original, judged), *judged[len(original) :]]
        same = len(items) == len(original) and all(new is old for new, old in zip(items, original, strict=True))
        return original if same else items
    if type(original) in (int, float) and type(judged) in (int, float):
        return original if float(original) == float(judged) else judged
    return original if type(original) is type(judged) and original == judged else judged


def is_same(original: Any, judged: Any) -> bool:
    return reconcile(original, judged) is original


def _tagged(value: object) -> object:
    if isinstance(value, dict):
        return {f"${key}" if _RESERVED.fullmatch(str(key)) else key: _tagged(field) for key, field in value.items()}
    if isinstance(value, list | tuple):
        return [_tagged(item) for item in value]
    if isinstance(value, bytes | bytearray):
        return {"$bytes": base64.b64encode(value).decode()}
    return value


def _untagged(fields: dict[str, Any]) -> object:
    if "$bytes" in fields:
        return base64.b64decode(fields["$bytes"])
    return {key[1:] if _RESERVED.fullmatch(key) else key: value for key, value in fields.items()}
