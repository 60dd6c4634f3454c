"""Strands' middleware and hooks get a reply after the hooks have judged it, and could hand on another."""

import copy
from collections.abc import Iterator, Mapping

from strands.middleware import ModelStopReason, TypedEvent
from strands.types.content import Message

from hookbus import SetupError

from ._content import Fields, view_of
from ._side_paths import refusal


class PassedReplies:
    """What the hooks have let go in one model call of Strands, for which middleware may make several attempts.

    It keeps copies, since events and messages can be edited in place.
    """

    def __init__(self) -> None:
        self._replies: list[Fields] = []
        self._pieces: set[str] = set()

    def note(self, event: TypedEvent) -> None:
        if isinstance(event, ModelStopReason):
            self._replies.append(copy.deepcopy(view_of(event["stop"][1])))
        else:
            self._pieces.update(_pieces_in(event))

    def has_event(self, event: TypedEvent) -> bool:
        if isinstance(event, ModelStopReason):
            return self.has_reply(event["stop"][1])
        return self._pieces.issuperset(_pieces_in(event))

    def has_reply(self, message: Message) -> bool:
        return view_of(message) in self._replies


def _pieces_in(event: TypedEvent) -> Iterator[str]:
    """The parts of an event that a caller shows as the model's words."""
    chunk = event.get("event")
    raw = chunk.get("contentBlockDelta") if isinstance(chunk, Mapping) else None
    return (repr(piece) for piece in (raw, event.get("delta"), event.get("data"), event.get("reasoningText")) if piece)


def own_reply_refusal() -> SetupError:
    what = "Strands' model middleware or one of its hooks has supplied or changed a reply, which would reach the caller"
    instead = "Move a cache or a fallback into a Model that wraps yours, and a rewrite into a hookbus hook"
    return refusal("own_replies", what, instead)
