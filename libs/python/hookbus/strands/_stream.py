"""One `Steps` stream to the host service."""

import asyncio
import contextlib
import ipaddress
import itertools
import queue
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

import grpc
from opentelemetry import propagate

from hookbus import SetupError

from ._errors import HostError, from_status
from .host_pb2 import StepsRequest, StepsResponse

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # Finds a service that has frozen or vanished.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # By default a service that is back could go untried for two minutes.
    ("grpc.max_reconnect_backoff_ms", 1000),
]

_GATHER_SECONDS = 0.05


class Connection:
    """It uses gRPC's threads and not its asyncio API, as each call of an agent may have an event loop of its own."""

    def __init__(self, address: str, token: str | None, credentials: grpc.ChannelCredentials | None) -> None:
        local = _is_loopback(address)
        if credentials is None and not local:
            raise SetupError(
                f"Won't send conversations to {address} without TLS. Give a loopback address such as 127.0.0.1:50052, "
                "or pass credentials=grpc.ssl_channel_credentials()."
            )
        token = token and token.strip()
        # gRPC's own error would quote it.
        if token and not (token.isascii() and token.isprintable()):
            raise SetupError("The token has a line break or a character that is not ASCII. Give the token alone.")
        options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not local))]
        self.address = address
        self.headers = {"authorization": f"Bearer {token}"} if token else {}
        self.channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self.steps = self.channel.stream_stream(
            "/hookbus.v1.HostService/Steps", StepsRequest.SerializeToString, StepsResponse.FromString
        )


def _is_loopback(address: str) -> bool:
    try:
        host = urlsplit(f"//{address}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Stream:
    """`listener` gets each response in order, on the event loop, and the error if the stream breaks."""

    def __init__(self, connection: Connection, listener: Callable[[StepsResponse | HostError], None]) -> None:
        self._address = connection.address
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._requests: queue.SimpleQueue[StepsRequest | None] = queue.SimpleQueue()
        self._waiting: dict[int, asyncio.Future[StepsResponse | HostError]] = {}
        self._ids = itertools.count(1)
        self._broken: HostError | None = None
        self._gathered: list[str] = []
        headers = dict(connection.headers)
        propagate.inject(headers)
        try:
            self._responses = connection.steps(iter(self._requests.get, None), metadata=tuple(headers.items()))
        except ValueError as error:
            raise HostError(
                f"The plugin can't call the host service: {error}", name="ServiceError", code="unavailable"
            ) from error
        threading.Thread(target=self._read, name="hookbus-host", daemon=True).start()

    def tell(self, request: StepsRequest) -> None:
        self._send_gathered()
        self._requests.put(request)

    def tell_text_soon(self, text: str) -> None:
        """For text that no hook waits for. A request for each piece would cost more than the rest of the model call."""
        if not self._gathered:
            self._loop.call_later(_GATHER_SECONDS, self._send_gathered)
        self._gathered.append(text)

    def _send_gathered(self) -> None:
        if self._gathered:
            self._requests.put(StepsRequest(output=StepsRequest.Output(text="".join(self._gathered))))
            self._gathered.clear()

    async def ask(self, request: StepsRequest) -> StepsResponse:
        if self._broken:
            raise self._broken
        request.id = next(self._ids)
        self._waiting[request.id] = self._loop.create_future()
        self.tell(request)
        response = await self._waiting[request.id]
        if isinstance(response, HostError):
            raise response
        return response

    def close(self) -> None:
        """The service aborts an invocation that has not ended by now."""
        self._requests.put(None)

    def _read(self) -> None:
        broken = HostError("The host service has closed the stream.", name="ServiceError", code="unavailable")
        # The loop is closed by the time that the service ends its last stream.
        with contextlib.suppress(RuntimeError):
            try:
                for response in self._responses:
                    self._loop.call_soon_threadsafe(self._deliver, response)
            except grpc.RpcError as status:
                broken = from_status(status, self._address)
            self._loop.call_soon_threadsafe(self._break, broken)
        self.close()

    def _deliver(self, response: StepsResponse) -> None:
        if self._broken:
            return
        try:
            self._listener(response)
        except Exception as error:
            # Raised here it would only be logged, and the two ends would no longer agree on the conversation.
            self._break(HostError(f"A response can't be used: {error!r}.", name="ServiceError", code="internal"))
            self.close()
        answer = self._waiting.pop(response.id, None)
        if answer and not answer.done():
            answer.set_result(response)

    def _break(self, error: HostError) -> None:
        self._broken = self._broken or error
        self._listener(self._broken)
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(self._broken)
