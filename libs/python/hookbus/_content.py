from .events import Message, ToolResult, ToolUse


def text_of(holder: Message | ToolResult) -> str:
    """The text blocks of a message or a tool result, joined."""
    return "".join(block.get("text", "") for block in holder["content"])


def tool_uses_of(message: Message) -> list[ToolUse]:
    """The tool calls that a message makes."""
    return [block["toolUse"] for block in message["content"] if "toolUse" in block]
