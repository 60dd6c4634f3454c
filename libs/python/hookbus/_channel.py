"""The pipe to Node. A frame is a line: its kind, a number, and JSON."""

import json
import threading
from contextlib import suppress
from typing import IO, Any

from ._values import decode

Frame = tuple[str, int, Any]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader = reader
        self._writer = writer
        self._writing = threading.Lock()

    def receive(self) -> Frame | None:
        """None once Node has gone."""
        try:
            line = self._reader.readline()
        except ConnectionError:
            return None
        if not line.endswith(b"\n"):
            return None
        kind, number, body = line.split(b" ", 2)
        return kind.decode(), int(number), decode(body)

    def send(self, kind: str, number: int, body: Any) -> None:
        """Users' values in `body` must be `tagged` already."""
        line = f"{kind} {number} {_encode(body)}\n".encode()
        # If Node has gone, `receive` finds that out.
        with self._writing, suppress(ConnectionError):
            self._writer.write(line)
            self._writer.flush()
