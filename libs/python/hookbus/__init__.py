"""Write hookbus hooks in Python. Serve them with `hookbus worker hooks.py`."""

from ._content import text_of, tool_uses_of
from ._errors import HookbusError, HookError, SetupError
from ._event import Context, Event
from ._registry import HookProvider, HookRegistry
from .events import (
    ALL_EVENTS,
    AfterInvocationEvent,
    AfterModelCallEvent,
    AfterToolCallEvent,
    AfterToolsEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    BeforeToolsEvent,
    ContentBlock,
    Message,
    MessageAddedEvent,
    ModelTextEvent,
    ToolResult,
    ToolSpec,
    ToolUse,
)

__all__ = [
    "ALL_EVENTS",
    "AfterInvocationEvent",
    "AfterModelCallEvent",
    "AfterToolCallEvent",
    "AfterToolsEvent",
    "BeforeInvocationEvent",
    "BeforeModelCallEvent",
    "BeforeToolCallEvent",
    "BeforeToolsEvent",
    "ContentBlock",
    "Context",
    "Event",
    "HookError",
    "HookProvider",
    "HookRegistry",
    "HookbusError",
    "Message",
    "MessageAddedEvent",
    "ModelTextEvent",
    "SetupError",
    "ToolResult",
    "ToolSpec",
    "ToolUse",
    "text_of",
    "tool_uses_of",
]
