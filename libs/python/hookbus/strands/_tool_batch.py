"""The tool calls of one reply. The engine judges them all before Strands starts any."""

import copy
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any, cast

from strands.hooks import AfterToolCallEvent
from strands.middleware import ExecuteToolContext, ToolResultEvent, TypedEvent
from strands.types._events import ToolInterruptEvent
from strands.types.content import Message
from strands.types.tools import AgentTool, ToolResult, ToolUse

from . import _tool_input as tool_input
from ._caller import state_for_tool
from ._content import Fields, calls_in, restore_blocks, view_of, view_of_blocks
from ._errors import HostError, to_step_error
from ._json import dumps, loads, reconcile
from ._link import Link, Notice
from ._side_paths import refusal
from ._structured_output import HeldOutput, is_structured_output
from .host_pb2 import StepError, StepsRequest, StepsResponse

Execute = Callable[[ExecuteToolContext], AsyncGenerator[TypedEvent, None]]

NOT_RUN = "The tool was not run."
_WITHHELD = "The tool may have run, but its result is not available."


@dataclass
class _Call:
    requested: Fields
    # What Strands' own hooks and middleware have made of it, as JSON.
    revised: str = ""
    # An attempt that the engine has allowed, and that has not started.
    allowed: StepsResponse.Run | None = None
    running: bool = False
    # The latest result, if the engine gave it in the tool's place. A copy, since Strands edits results in place.
    answer: ToolResult | None = None
    # The structured output of the attempt that is running, until hooks have judged it.
    output: HeldOutput | None = None


class ToolBatch:
    def __init__(self, link: Link, message: Message) -> None:
        self._link = link
        self._calls = {call["toolUseId"]: _Call(call) for call in calls_in(message)}
        registry = link.agent.tool_registry
        self._tools: dict[str, AgentTool] = {**registry.registry, **registry.dynamic_tools}
        self.questions: list[Fields] = []
        self._caller: Fields = {}
        # Each final result that Strands holds, with a copy.
        self._final: list[tuple[Any, Any]] = []

    def __contains__(self, tool_use_id: str) -> bool:
        return tool_use_id in self._calls

    async def judge(self, *, skip: bool, finished: list[str]) -> None:
        link = self._link
        link.on_notice = self._parse
        parsing = [name for name, tool in self._tools.items() if tool_input.parses(tool)]
        request = StepsRequest.Tools(names=self._tools, parsing=parsing, finished=finished, skip=skip)
        batch = (await link.ask_in_step(StepsRequest(tools=request))).batch
        caller = loads(batch.caller)
        self._caller = {"invocation_state": caller.pop("invocationState"), **caller}
        if batch.interrupts:
            self.questions = loads(batch.interrupts)
            await link.ask(StepsRequest(end_tools=StepsRequest.EndTools()))

    async def execute(self, context: ExecuteToolContext, execute: Execute) -> AsyncGenerator[TypedEvent, None]:
        """Runs what the engine allows, or gives the result that it has in the tool's place."""
        tool_use_id = context.tool_use["toolUseId"]
        call = self._calls[tool_use_id]
        name = context.tool.tool_name if context.tool else context.tool_use["name"]
        try:
            answer = await self._allow(call, dumps({"name": name, "input": context.tool_use["input"]}))
        except Exception as error:
            self._link.fail(error)
            answer = _error_result(tool_use_id, NOT_RUN)
        call.running = isinstance(answer, StepsResponse.Run)
        call.answer = None
        if not isinstance(answer, StepsResponse.Run):
            call.answer = copy.deepcopy(answer)
            yield ToolResultEvent(answer)
            return
        tool = context.tool if context.tool and answer.name == name else self._tools[answer.name]
        given = tool_input.input_to_run(tool, answer, context.tool_use["input"])
        if is_structured_output(tool):
            tool = call.output = HeldOutput(tool)
        tool_use: ToolUse = {**context.tool_use, "name": answer.name, "input": given}
        ending: list[TypedEvent] = []
        with state_for_tool(context.invocation_state, self._caller) as state:
            async for event in execute(context.replace(tool=tool, tool_use=tool_use, invocation_state=state)):
                if isinstance(event, ToolResultEvent | ToolInterruptEvent):
                    ending.append(event)
                elif answer.streams_live:
                    yield event
        # Only now, so that whoever hears of the result finds what the tool wrote.
        for event in ending:
            yield event

    async def settle(self, event: AfterToolCallEvent[Any], *, may_change_answers: bool) -> None:
        """After Strands' own hooks, so that what they put in a result is judged too.

        It never raises, as Strands would then call it again.
        """
        tool_use_id = event.tool_use["toolUseId"]
        call = self._calls[tool_use_id]
        ran, answered, output = call.running, call.answer, call.output
        call.running, call.answer, call.output = False, None, None
        link = self._link
        if answered:
            self._keep_answer(event, answered, may_change=may_change_answers)
        elif not link.failure:
            outcome = _outcome_of(event.result, event.exception)
            request = StepsRequest.Call(tool_use_id=tool_use_id)
            (request.outcome if ran else request.substitute).CopyFrom(outcome)
            try:
                answer = await self._take(request, event.result if outcome.content else None)
                if output and not isinstance(answer, StepsResponse.Run):
                    output.release(answer)
            except Exception as error:
                link.fail(error)
            else:
                if isinstance(answer, StepsResponse.Run):
                    call.allowed = answer
                    event.retry = True
                    # Strands ignores the retry of a call that is cancelled.
                    answer = _error_result(tool_use_id, _WITHHELD if ran else NOT_RUN)
                event.result = answer
        if link.failure and not answered:
            event.result = _error_result(tool_use_id, _WITHHELD if ran else NOT_RUN)
        if link.stopped:
            event.retry = False

    def _keep_answer(self, event: AfterToolCallEvent[Any], answer: ToolResult, *, may_change: bool) -> None:
        """The hooks are done with a call that they have answered, so they can't judge what Strands makes of that."""
        if answer["status"] == "error":
            event.result = answer
        elif event.result != answer and not may_change:
            what = "Strands' middleware or one of its hooks has changed a result that a hook gave, which would get"
            self._link.fail(refusal("own_results", what, "Make that change in a hookbus hook"))
            event.result = _error_result(answer["toolUseId"], NOT_RUN)

    def note_results(self, results: Message) -> None:
        """Strands' hooks are about to get the judged results once more, and can edit them in place."""
        self._final = [(block["toolResult"], copy.deepcopy(block["toolResult"])) for block in results["content"]]

    def refuse_edits(self, results: Message) -> None:
        judged = [{"toolResult": kept} for _, kept in self._final]
        if not judged or all(block in judged for block in results["content"]):
            return
        # In place, since Strands keeps these very results for a batch that has paused.
        for result, kept in self._final:
            result.clear()
            result.update(kept)
        results["content"] = [{"toolResult": result} for result, _ in self._final]
        what = "One of Strands' AfterToolsEvent hooks has changed a result, which would get"
        self._link.fail(refusal("own_results", what, "Make that change on AfterToolCallEvent, or in a hookbus hook"))

    def has_all(self, results: Message) -> bool:
        """False if Strands has paused the batch, or has been stopped in the middle of it."""
        return {block["toolResult"]["toolUseId"] for block in results["content"]} >= self._calls.keys()

    async def end(self, results: Message) -> None:
        link = self._link
        order = {tool_use_id: place for place, tool_use_id in enumerate(self._calls)}
        results["content"].sort(key=lambda block: order[block["toolResult"]["toolUseId"]])
        link.transcript.offer(results)
        try:
            await link.ask(StepsRequest(end_tools=StepsRequest.EndTools(results=dumps(view_of(results)))))
        finally:
            self._hand_over(results)

    def _hand_over(self, results: Message) -> None:
        """Strands is about to append its own message, which must by then say what the engine's does."""
        link = self._link
        entries = link.transcript.entries
        for place in reversed(range(len(entries))):
            if any(block.get("toolResult", {}).get("toolUseId") in self for block in entries[place].view["content"]):
                link.transcript.adopt(place, results)
                return link.publish(ahead=len(entries) - place)
        results["content"] = [{"toolResult": _error_result(tool_use_id, _WITHHELD)} for tool_use_id in self._calls]
        return None

    async def _allow(self, call: _Call, revised: str) -> StepsResponse.Run | ToolResult:
        allowed, call.allowed = call.allowed, None
        if self._link.failure:
            return _error_result(call.requested["toolUseId"], NOT_RUN)
        if allowed is not None and revised == call.revised:
            return allowed
        call.revised = revised
        return await self._take(StepsRequest.Call(tool_use_id=call.requested["toolUseId"], revised=revised))

    async def _take(self, call: StepsRequest.Call, given: ToolResult | None = None) -> StepsResponse.Run | ToolResult:
        response = await self._link.ask(StepsRequest(call=call))
        if response.HasField("run"):
            return response.run
        result = loads(response.result.tool_result)
        blocks = restore_blocks(result["content"], given["content"] if given else [])
        return cast(ToolResult, {"status": "success", **result, "content": blocks})

    def _parse(self, notice: Notice) -> None:
        if isinstance(notice, HostError) or not notice.HasField("parse"):
            return
        given = loads(notice.parse.input)
        # With its numbers as the model wrote them, which a strict schema may insist on.
        for call in self._calls.values():
            if reconcile(call.requested["input"], given) is call.requested["input"]:
                given = call.requested["input"]
        parsed = tool_input.parse(self._tools[notice.parse.name], given)
        self._link.stream.tell(StepsRequest(id=notice.parse.id, parsed=parsed))


def _outcome_of(result: ToolResult, exception: Exception | None) -> StepsRequest.ToolOutcome:
    error = None
    if result.get("status") == "error":
        unknown = StepError(name="ToolResultError", code="tool_error", message="The tool answered with an error.")
        error = to_step_error(exception) if exception else unknown
    try:
        return StepsRequest.ToolOutcome(content=dumps(view_of_blocks(result["content"])), error=error)
    except Exception as fault:
        message = f"The tool ran, but its result can't be used: {fault}."
        return StepsRequest.ToolOutcome(error=StepError(name="ToolError", code="invalid_result", message=message))


def _error_result(tool_use_id: str, text: str) -> ToolResult:
    return {"toolUseId": tool_use_id, "status": "error", "content": [{"text": text}]}
