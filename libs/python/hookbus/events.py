# Made by schemas/generate-python.js from the event table. Don't edit it.
# ruff: noqa: E501
# fmt: off
"""The events, and the types of what they hold. Fields are snake_case, and the dicts in them keep Converse's keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._event import Event, ReadOnly, Writable

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: list[ContentBlock]


class ContentBlock(TypedDict):
    text: NotRequired[str]
    toolUse: NotRequired[ToolUse]
    toolResult: NotRequired[ToolResult]
    image: NotRequired[Media]
    document: NotRequired[Document]
    video: NotRequired[Media]
    audio: NotRequired[Media]
    reasoningContent: NotRequired[ReasoningContent]
    guardContent: NotRequired[dict[str, Any]]
    citationsContent: NotRequired[dict[str, Any]]
    searchResult: NotRequired[dict[str, Any]]
    cachePoint: NotRequired[dict[str, Any]]


class ToolUse(TypedDict):
    toolUseId: str
    name: str
    input: dict[str, Any]


class ToolResult(TypedDict):
    toolUseId: str
    status: NotRequired[Literal["success", "error"]]
    content: list[ToolResultBlock]


class ToolResultBlock(TypedDict):
    text: NotRequired[str]
    json: NotRequired[Any]
    image: NotRequired[Media]
    document: NotRequired[Document]
    video: NotRequired[Media]
    searchResult: NotRequired[dict[str, Any]]


class Media(TypedDict):
    format: str
    source: Source


class Source(TypedDict):
    bytes: NotRequired[bytes]


class Document(TypedDict):
    format: NotRequired[str]
    source: Source
    name: str


class ReasoningContent(TypedDict):
    reasoningText: NotRequired[ReasoningText]
    redactedContent: NotRequired[bytes]


class ReasoningText(TypedDict):
    text: str
    signature: NotRequired[str]


class Decision(TypedDict):
    service: str
    name: str
    version: NotRequired[str]
    kind: str
    shadow: bool
    outcome: str
    reason: NotRequired[str]
    code: NotRequired[Literal["threw", "timeout", "unavailable", "overloaded", "invalid", "too_large"]]
    changed: list[str]
    durationMs: float
    replica: NotRequired[str]
    evidence: NotRequired[dict[str, Any]]


class ToolSpec(TypedDict):
    name: str
    description: str
    inputSchema: dict[str, Any]


class ErrorInfo(TypedDict):
    name: str
    message: str
    code: NotRequired[str]


class Usage(TypedDict):
    inputTokens: float
    outputTokens: float
    cacheReadInputTokens: NotRequired[float]
    cacheWriteInputTokens: NotRequired[float]


class StopResponse(TypedDict):
    message: Message
    stopReason: str


class Retry(TypedDict):
    afterMs: float


class InvocationResult(TypedDict):
    text: str
    message: Message
    stopReason: str
    cancelledBy: NotRequired[CancelledBy]
    interrupts: list[Interrupt]
    usage: Usage


class CancelledBy(TypedDict):
    service: str
    hook: str


class Interrupt(TypedDict):
    name: str
    reason: NotRequired[Any]
    expiresAt: NotRequired[float]
    service: str
    hook: str
    id: str
    toolUseId: NotRequired[str]
    toolUse: NotRequired[ToolUse]
    fingerprint: str
    subAgent: NotRequired[SubAgent]


class SubAgent(TypedDict):
    name: str
    toolUses: list[ToolUse]


class BeforeInvocationEvent(Event):
    __slots__ = ()
    type = "BeforeInvocation"
    messages = Writable[list[Message]]("messages")
    cancel = Writable[bool | str | None]("cancel")
    history = Writable[list[Message]]("history")
    pending = Writable[dict[str, Any] | None]("pending")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class MessageAddedEvent(Event):
    __slots__ = ()
    type = "MessageAdded"
    message = ReadOnly[Message]("message")
    history = Writable[list[Message]]("history")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class BeforeModelCallEvent(Event):
    __slots__ = ()
    type = "BeforeModelCall"
    model_id = ReadOnly[str]("modelId")
    projected_input_tokens = ReadOnly[int]("projectedInputTokens")
    context_window = ReadOnly[int | None]("contextWindow")
    history = ReadOnly[list[Message]]("history")
    messages = Writable[list[Message]]("messages")
    tool_specs = Writable[list[ToolSpec]]("toolSpecs")
    system_prompt = Writable[str | None]("systemPrompt")
    cancel = Writable[bool | str | None]("cancel")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class ModelTextEvent(Event):
    __slots__ = ()
    type = "ModelText"
    final = ReadOnly[bool]("final")
    preceding = ReadOnly[str]("preceding")
    history = ReadOnly[list[Message]]("history")
    text = Writable[str]("text")
    hold = Writable[int]("hold")
    cancel = Writable[bool | str | None]("cancel")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")


class AfterModelCallEvent(Event):
    __slots__ = ()
    type = "AfterModelCall"
    outcome = ReadOnly[Literal["ok", "error", "cancelled", "mocked", "interrupted", "hook_failed"]]("outcome")
    duration_ms = ReadOnly[float]("durationMs")
    error = ReadOnly[ErrorInfo | None]("error")
    attempt = ReadOnly[int]("attempt")
    usage = ReadOnly[Usage | None]("usage")
    stop_response = Writable[StopResponse | None]("stopResponse")
    retry = Writable[bool | Retry | None]("retry")
    cancel = Writable[bool | str | None]("cancel")
    history = Writable[list[Message]]("history")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class BeforeToolsEvent(Event):
    __slots__ = ()
    type = "BeforeTools"
    message = ReadOnly[Message]("message")
    history = ReadOnly[list[Message]]("history")
    cancel = Writable[bool | str | None]("cancel")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class BeforeToolCallEvent(Event):
    __slots__ = ()
    type = "BeforeToolCall"
    requested_tool = ReadOnly[str]("requestedTool")
    history = ReadOnly[list[Message]]("history")
    tool_use = Writable[ToolUse]("toolUse")
    selected_tool = Writable[str | None]("selectedTool")
    result = Writable[ToolResult | None]("result")
    cancel = Writable[bool | str | None]("cancel")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class AfterToolCallEvent(Event):
    __slots__ = ()
    type = "AfterToolCall"
    outcome = ReadOnly[Literal["ok", "error", "cancelled", "mocked", "interrupted", "hook_failed"]]("outcome")
    duration_ms = ReadOnly[float]("durationMs")
    tool_use = ReadOnly[ToolUse]("toolUse")
    error = ReadOnly[ErrorInfo | None]("error")
    attempt = ReadOnly[int]("attempt")
    history = ReadOnly[list[Message]]("history")
    result = Writable[ToolResult]("result")
    retry = Writable[bool | Retry | None]("retry")
    cancel = Writable[bool | str | None]("cancel")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class AfterToolsEvent(Event):
    __slots__ = ()
    type = "AfterTools"
    outcome = ReadOnly[Literal["ok", "error", "cancelled", "mocked", "interrupted", "hook_failed"]]("outcome")
    duration_ms = ReadOnly[float]("durationMs")
    message = ReadOnly[Message]("message")
    history = ReadOnly[list[Message]]("history")
    end_turn = Writable[bool | str | None]("endTurn")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")


class AfterInvocationEvent(Event):
    __slots__ = ()
    type = "AfterInvocation"
    outcome = ReadOnly[Literal["ok", "error", "cancelled", "mocked", "interrupted", "hook_failed"]]("outcome")
    duration_ms = ReadOnly[float]("durationMs")
    result = ReadOnly[InvocationResult | None]("result")
    error = ReadOnly[ErrorInfo | None]("error")
    follow_ups = ReadOnly[int]("followUps")
    history = ReadOnly[list[Message]]("history")
    pending = ReadOnly[dict[str, Any] | None]("pending")
    resume = Writable[str | list[ContentBlock] | None]("resume")
    notes = Writable[dict[str, Any]]("notes")
    invocation_state = Writable[dict[str, Any]]("invocationState")
    conversation_state = Writable[dict[str, Any]]("conversationState")
    # Only observers get these.
    timestamp = ReadOnly[float]("timestamp")
    sequence = ReadOnly[int]("sequence")
    decisions = ReadOnly[list[Decision]]("decisions")
    content_withheld = ReadOnly[bool]("contentWithheld")
    trace_id = ReadOnly[str | None]("traceId")
    trail = ReadOnly[dict[str, Any] | None]("trail")


class HookOptions(TypedDict, total=False):
    priority: float
    tools: list[str]
    agents: list[str]
    timeout_ms: float
    on_failure: Literal["abort", "continue"]
    shadow: bool
    history: bool
    hold_stream: bool
    split: Literal["sentence", "any"]
    ordered: bool
    content: bool
    with_refused: bool
    with_reasons: bool
    with_trail: bool
    name: str


#: The events that an observer can get, in the order in which an invocation first fires them.
ALL_EVENTS: tuple[type[Event], ...] = (BeforeInvocationEvent, MessageAddedEvent, BeforeModelCallEvent, AfterModelCallEvent, BeforeToolsEvent, BeforeToolCallEvent, AfterToolCallEvent, AfterToolsEvent, AfterInvocationEvent)
#: Those, and the one that fires for each piece of a reply.
HOOK_EVENTS: tuple[type[Event], ...] = (BeforeInvocationEvent, MessageAddedEvent, BeforeModelCallEvent, ModelTextEvent, AfterModelCallEvent, BeforeToolsEvent, BeforeToolCallEvent, AfterToolCallEvent, AfterToolsEvent, AfterInvocationEvent)
#: The settings that a provider may give for all its hooks, each with its name in the table.
SETTINGS = {"priority": "priority", "tools": "tools", "agents": "agents", "timeout_ms": "timeoutMs", "on_failure": "onFailure", "shadow": "shadow", "history": "history", "hold_stream": "holdStream", "split": "split", "ordered": "ordered", "content": "content", "with_refused": "withRefused", "with_reasons": "withReasons", "with_trail": "withTrail"}
#: What other libraries call the parts of a tool call.
TOOL_USE_MISTAKES = {"args": "input", "arguments": "input", "parameters": "input", "params": "input", "toolName": "name"}
