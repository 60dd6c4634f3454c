"""The pipe to Node. A frame is a line: its kind, a number, and JSON."""

import json
import os
import threading
from typing import IO, Any

from ._values import decode

Frame = tuple[str, int, Any]

CHUNK_BYTES = 65536

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader = reader
        self._unread = bytearray()
        self._writer = writer
        self._writing = threading.Lock()

    @property
    def has_read_ahead(self) -> bool:
        return bool(self._unread)

    def receive(self) -> Frame | None:
        """None once Node has gone."""
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            try:
                self._unread += os.read(self.reader.fileno(), CHUNK_BYTES)
            except ConnectionError:
                return None
            if len(self._unread) == searched:
                return None
        line = self._unread[:end].decode()
        del self._unread[: end + 1]
        kind, number, body = line.split(" ", 2)
        return kind, int(number), decode(body)

    def send(self, kind: str, number: int, body: Any) -> None:
        """Users' values in `body` must be `tagged` already."""
        line = f"{kind} {number} {'null' if body is None else _encode(body)}\n".encode()
        try:
            with self._writing:
                self._writer.write(line)
                self._writer.flush()
        except ConnectionError:
            # Node has gone, which `receive` finds out.
            return
