"""Strands' content as hooks see it, and back. What Strands adds for itself stays on whatever no hook has changed."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from strands.types.content import Message, SystemPrompt, split_system_prompt
from strands.types.tools import ToolSpec

from ._json import reconcile

Fields = dict[str, Any]

_KEPT_KEYS = {
    "toolUse": ("toolUseId", "name", "input"),
    "toolResult": ("toolUseId", "status", "content"),
    "reasoningContent": ("reasoningText", "redactedContent"),
}
_USAGE_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


def view_of(message: Message) -> Fields:
    return {"role": message["role"], "content": view_of_blocks(message["content"])}


def view_of_blocks(blocks: Sequence[Mapping[str, Any]]) -> list[Fields]:
    if isinstance(blocks, str | Mapping) or not all(isinstance(block, Mapping) for block in blocks):
        raise TypeError('content must be a list of blocks, such as [{"text": "Hello"}]')
    return [_view_of_block(block) for block in blocks]


def _view_of_block(block: Mapping[str, Any]) -> Fields:
    view = {kind: value for kind, value in block.items() if kind != "offloaded"}
    # A model reads these two as text, so hooks must too. Neither may hide another part of its block from them.
    if len(view) == 1 and (text := view.get("injected") or view.get("summary")):
        return {"text": text["text"]}
    for kind in view.keys() & _KEPT_KEYS:
        view[kind] = {key: view[kind][key] for key in _KEPT_KEYS[kind] if key in view[kind]}
    if "toolResult" in view:
        view["toolResult"]["content"] = view_of_blocks(view["toolResult"].get("content", []))
    if view.get("reasoningContent") == {}:
        view["reasoningContent"] = {"reasoningText": {"text": ""}}
    return view


def restore_blocks(views: Sequence[Fields], originals: Sequence[Mapping[str, Any]]) -> list[Any]:
    """`views` in Strands' form. A call that was edited keeps its signature, which its model will ask for."""
    pairs = [(_view_of_block(block), block) for block in originals]
    calls = {block["toolUse"]["toolUseId"]: block["toolUse"] for block in originals if "toolUse" in block}
    restored = []
    for place, view in enumerate(views):
        block = reconcile(pairs[place][0], view) if place < len(pairs) else view
        block = next((original for known, original in pairs if known is block), block)
        if "toolUse" in block:
            block = {"toolUse": {**calls.get(block["toolUse"]["toolUseId"], {}), **block["toolUse"]}}
        elif "toolResult" in block:
            block = {**block, "toolResult": {"status": "success", **block["toolResult"]}}
        restored.append(block)
    return restored


def calls_in(message: Mapping[str, Any]) -> list[Fields]:
    return [block["toolUse"] for block in message["content"] if "toolUse" in block]


def texts_in(message: Mapping[str, Any]) -> list[str]:
    """The text that a model streams: that of its text blocks, and that which it backs with citations."""
    parts = (part for block in message["content"] for part in block.get("citationsContent", {}).get("content", [block]))
    return [part["text"] for part in parts if part.get("text")]


def view_of_usage(usage: Mapping[str, Any]) -> Fields:
    return {key: usage[key] for key in _USAGE_KEYS if usage.get(key) is not None}


def view_of_specs(specs: Sequence[ToolSpec]) -> list[Fields]:
    return [
        {
            "name": spec["name"],
            "description": spec.get("description") or "",
            "inputSchema": spec["inputSchema"].get("json", spec["inputSchema"]),
        }
        for spec in specs
    ]


def restore_specs(views: Sequence[Fields], originals: Sequence[ToolSpec]) -> list[ToolSpec]:
    by_name: Mapping[str, Mapping[str, Any]] = {spec["name"]: spec for spec in originals}
    return [
        cast(ToolSpec, {**by_name.get(view["name"], {}), **view, "inputSchema": {"json": view["inputSchema"]}})
        for view in views
    ]


def restore_system_prompt(text: str | None, original: SystemPrompt) -> SystemPrompt:
    given, blocks = split_system_prompt(original)
    if text == (given or None):
        return original
    others = [block for block in blocks or [] if "text" not in block]
    return [{"text": text}, *others] if text and others else text
