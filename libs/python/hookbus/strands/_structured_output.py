"""Strands keeps a structured output aside, with only a notice as the tool's result. Hooks must judge the output."""

from typing import Any

from pydantic import BaseModel, ValidationError
from strands.middleware import ToolResultEvent
from strands.types.tools import AgentTool, ToolGenerator, ToolResult, ToolSpec, ToolUse

from hookbus import SetupError

from ._json import reconcile


def is_structured_output(tool: AgentTool) -> bool:
    return tool.tool_type == "structured_output"


class HeldOutput(AgentTool):
    """One run of Strands' output tool. Its result is the output itself, which Strands gets only from `release`."""

    def __init__(self, tool: AgentTool) -> None:
        super().__init__()
        self._tool = tool
        self._outputs: dict[str, BaseModel] = {}
        self._held: BaseModel | None = None

    @property
    def tool_name(self) -> str:
        return self._tool.tool_name

    @property
    def tool_spec(self) -> ToolSpec:
        return self._tool.tool_spec

    @property
    def tool_type(self) -> str:
        return self._tool.tool_type

    async def stream(self, tool_use: ToolUse, invocation_state: dict[str, Any], **kwargs: Any) -> ToolGenerator:
        tool_use_id = tool_use["toolUseId"]
        self._outputs = kwargs["structured_output_context"].results
        events = [event async for event in self._tool.stream(tool_use, invocation_state, **kwargs)]
        self._held = self._outputs.pop(tool_use_id, None)
        if self._held is not None:
            shown = _json_of(self._held)
            events = [ToolResultEvent({"toolUseId": tool_use_id, "status": "success", "content": [{"json": shown}]})]
        for event in events:
            yield event

    def release(self, judged: ToolResult) -> None:
        """Gives Strands the output as the hooks left it, or none if they withheld it. Raises `SetupError`."""
        if self._held is None or judged["status"] != "success":
            return
        shown = _json_of(self._held)
        fields = reconcile(shown, next((block["json"] for block in judged["content"] if "json" in block), None))
        self._outputs[judged["toolUseId"]] = self._held if fields is shown else _rebuilt(type(self._held), fields)


def _json_of(output: BaseModel) -> Any:
    return output.model_dump(mode="json", by_alias=True, round_trip=True)


def _rebuilt(model: type[BaseModel], fields: Any) -> BaseModel:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        places = ", ".join(".".join(map(str, problem["loc"])) or "its JSON" for problem in error.errors())
        raise SetupError(
            f"A hook has changed the structured output, which no longer fits {model.__name__} at {places}. "
            "Let that field take what the hook writes, such as a plain str for a redacted value."
        ) from None
