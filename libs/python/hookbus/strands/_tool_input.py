"""A tool's schema fills in defaults and converts values, so "1000" may run as 1000. Guards must judge what runs."""

from typing import Any

from pydantic_core import to_jsonable_python
from strands.tools.decorator import DecoratedFunctionTool
from strands.types.tools import AgentTool

from ._errors import as_utf8
from ._json import dumps, is_same, loads, reconcile
from .host_pb2 import StepsRequest, StepsResponse


def parses(tool: AgentTool) -> bool:
    return isinstance(tool, DecoratedFunctionTool)


def parse(tool: AgentTool, given: Any) -> StepsRequest.Parsed:
    try:
        return StepsRequest.Parsed(input=dumps(_as_run(tool, given)))
    except Exception as error:
        return StepsRequest.Parsed(problem=as_utf8(f"Error: {error}"))


def input_to_run(tool: AgentTool, allowed: StepsResponse.Run, requested: Any) -> Any:
    """Strands applies the schema again as it runs the tool. This is an input from which that makes the judged one."""
    judged = loads(allowed.input)
    if not parses(tool):
        return reconcile(requested, judged)
    unparsed = reconcile(requested, loads(allowed.unparsed_input or allowed.input))
    # The first suits a validator that changes its value every time, and the second a random default.
    for candidate in (unparsed, reconcile(unparsed, judged)):
        if is_same(_as_run(tool, candidate), judged):
            return candidate
    raise ValueError("The tool was not run: its schema gives another input each time, so no hook could judge it.")


def _as_run(tool: AgentTool, given: Any) -> Any:
    assert isinstance(tool, DecoratedFunctionTool)
    return _json_form(tool._metadata.validate_input(given))


def _json_form(value: Any) -> Any:
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _json_form(field) for key, field in value.items()}
    if isinstance(value, list | tuple):
        return [_json_form(item) for item in value]
    return value if isinstance(value, bytes) else to_jsonable_python(value, bytes_mode="base64")
