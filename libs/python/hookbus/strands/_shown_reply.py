"""A reply that hooks have judged, as the events in which Strands streams one."""

from collections.abc import Iterator
from typing import Any, cast

from strands.event_loop.streaming import handle_content_block_delta
from strands.middleware import TypedEvent
from strands.types._events import ModelStreamChunkEvent
from strands.types.content import Message
from strands.types.streaming import StreamEvent

from ._content import Fields, texts_in
from ._json import dumps


class ShownReply:
    """What the caller has seen of one attempt at a model call."""

    def __init__(self) -> None:
        self.text = ""
        self._started = False
        self._in_text = False

    def write(self, text: str) -> Iterator[TypedEvent]:
        if not text:
            return
        yield from self._start()
        if not self._in_text:
            yield _chunk({"contentBlockStart": {"start": {}}})
        self._in_text = True
        self.text += text
        yield from _delta({"text": text})

    def reset(self) -> Iterator[TypedEvent]:
        if self.text:
            yield reset_event()
        self.text = ""
        self._started = self._in_text = False

    def finish(self, message: Message, stop_reason: str) -> Iterator[TypedEvent]:
        """Shows all of the message that has not been shown."""
        text = "".join(texts_in(message))
        if not text.startswith(self.text):
            yield from self.reset()
        yield from self._start()
        yield from self.write(text[len(self.text) :])
        if self._in_text:
            yield _chunk({"contentBlockStop": {}})
        for block in message["content"]:
            if call := block.get("toolUse"):
                start = {"toolUseId": call["toolUseId"], "name": call["name"]}
                yield _chunk({"contentBlockStart": {"start": {"toolUse": start}}})
                yield from _delta({"toolUse": {"input": dumps(call["input"])}}, start)
            elif reasoning := block.get("reasoningContent", {}).get("reasoningText"):
                yield _chunk({"contentBlockStart": {"start": {}}})
                yield from _delta({"reasoningContent": {"text": reasoning["text"]}})
            else:
                continue
            yield _chunk({"contentBlockStop": {}})
        yield _chunk({"messageStop": {"stopReason": stop_reason}})

    def _start(self) -> Iterator[TypedEvent]:
        if not self._started:
            yield _chunk({"messageStart": {"role": "assistant"}})
        self._started = True


def reset_event() -> TypedEvent:
    return TypedEvent({"hookbus_reset": True})


def _chunk(chunk: Fields) -> TypedEvent:
    return ModelStreamChunkEvent(cast(StreamEvent, chunk))


def _delta(delta: Any, call: Fields | None = None) -> Iterator[TypedEvent]:
    yield _chunk({"contentBlockDelta": {"delta": delta}})
    yield handle_content_block_delta({"delta": delta}, {"text": "", "current_tool_use": {**(call or {})}})[1]
