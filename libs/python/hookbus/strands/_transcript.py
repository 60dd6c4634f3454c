"""What the host service knows of an agent's history, so that only what is new is sent."""

import copy
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from strands.types.content import Message

from ._content import Fields, restore_blocks, view_of
from ._json import dumps, is_same, loads
from .host_pb2 import MessageList


@dataclass(slots=True)
class Entry:
    # A copy, since Strands and its hooks edit messages in place.
    view: Fields
    message: Message

    @staticmethod
    def of(message: Message) -> "Entry":
        message.setdefault("tracking_id", str(uuid.uuid4()))
        return Entry(copy.deepcopy(view_of(message)), message)

    def shows(self, message: Message) -> bool:
        """Runs on the whole history before each step. Most content is its own view, which is far quicker to tell."""
        view = self.view
        return (view["content"] == message["content"] and view["role"] == message["role"]) or view == view_of(message)


class Transcript:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.bookmark = ""
        # What the latest request held beside the history. An answer may bring it back.
        self.offered: list[Entry] = []

    @property
    def messages(self) -> list[Message]:
        return [entry.message for entry in self.entries]

    def forget(self) -> None:
        self.entries = []
        self.bookmark = ""

    def offer(self, *messages: Message) -> None:
        self.offered = [Entry.of(message) for message in messages]

    def edit(self, history: Sequence[Message]) -> MessageList | None:
        """Takes this as the history, and says how it differs, if it does."""
        known = self.entries
        edit, self.entries = self.describe(history)
        same = len(known) == len(history) and all(a.view is b.view for a, b in zip(known, self.entries, strict=True))
        return None if same else edit

    def describe(self, messages: Sequence[Message]) -> tuple[MessageList, list[Entry]]:
        places = {entry.message.get("tracking_id"): place for place, entry in enumerate(self.entries)}
        entries = []
        # Each is a message that is new, or the places of a run that is kept.
        pieces: list[Entry | list[int]] = []
        run: list[int] = []
        for message in messages:
            place = places.pop(message.get("tracking_id"), None)
            if place is None or not (entry := self.entries[place]).shows(message):
                entries.append(Entry.of(message))
                pieces.append(entries[-1])
                run = []
                continue
            entries.append(entry if entry.message is message else Entry(entry.view, message))
            if not run or run[-1] + 1 != place:
                pieces.append(run := [])
            run.append(place)
        return MessageList(pieces=map(_to_wire, pieces)), entries

    def expand(self, listed: MessageList) -> list[Entry]:
        entries: list[Entry] = []
        originals = [*self.entries]
        offered = [*self.offered]
        place = 0
        for piece in listed.pieces:
            if piece.HasField("kept"):
                place = piece.kept.start + piece.kept.count
                entries += originals[piece.kept.start : place]
                continue
            view = loads(piece.json)
            match = next((index for index, entry in enumerate(offered) if is_same(entry.view, view)), None)
            if match is not None:
                entries.append(offered.pop(match))
            else:
                # An edited message is most likely the one that stood in its place.
                likely = originals[place : place + 1] or offered[:1]
                content = restore_blocks(view["content"], likely[0].message["content"] if likely else [])
                entries.append(Entry.of({"role": view["role"], "content": content}))
            place += 1
        return entries

    def adopt(self, place: int, message: Message) -> None:
        """Makes Strands' own object hold what the hooks left at this place, as its loop goes on with that."""
        entry = self.entries[place]
        message["content"] = entry.message["content"]
        message.setdefault("tracking_id", entry.message["tracking_id"])
        self.entries[place] = Entry(entry.view, message)


def _to_wire(piece: Entry | list[int]) -> MessageList.Piece:
    if isinstance(piece, Entry):
        return MessageList.Piece(json=dumps(piece.view))
    return MessageList.Piece(kept=MessageList.Range(start=piece[0], count=len(piece)))
