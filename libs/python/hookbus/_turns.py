"""Threads take turns to read from Node."""

import select
import sys
import threading
from contextlib import AbstractContextManager

from ._channel import Channel

Turns = AbstractContextManager[object]

if sys.platform == "linux":

    class _KernelTurns:
        """Like a lock, but the next thread wakes only once there is something to read.

        With a lock it wakes at once, and fights over the interpreter with the hook that has just been called.
        """

        def __init__(self, channel: Channel) -> None:
            self._channel = channel
            self._poll = select.epoll()
            self._poll.register(channel.reader, select.EPOLLIN | select.EPOLLONESHOT)

        def __enter__(self) -> None:
            self._poll.poll(maxevents=1)

        def __exit__(self, *_: object) -> None:
            # Nothing is written to this socket, so it is always ready for that.
            ready = select.EPOLLOUT if self._channel.has_read_ahead else select.EPOLLIN
            self._poll.modify(self._channel.reader, ready | select.EPOLLONESHOT)


def turns_on_socket(channel: Channel) -> Turns:
    if sys.platform == "linux":
        return _KernelTurns(channel)
    return threading.Lock()
