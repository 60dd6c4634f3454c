"""An agent's link to the engine for one invocation. It keeps the agent's conversation in step with the engine's."""

from collections.abc import Callable, Sequence

from strands import Agent
from strands.types.content import Message

from ._errors import HostError, from_step_error
from ._stream import Connection, Stream
from ._transcript import Transcript
from .host_pb2 import StepsRequest, StepsResponse

# In `agent.state`, so that Strands' sessions store them.
PAUSE_KEY = "hookbus:pause"
STATE_KEY = "hookbus:state"

Notice = StepsResponse | HostError


class Link:
    def __init__(self, agent: Agent, connection: Connection, transcript: Transcript) -> None:
        self.agent = agent
        self.transcript = transcript
        # The last messages of the engine's history, which Strands has yet to append.
        self.ahead: list[Message] = []
        # Nothing is left but the end.
        self.over = False
        self.wants_tools = False
        # A hook wants a retry on a changed history, from which Strands' own middleware must make the request anew.
        self.starts_over = False
        # Strands lets a hook or a tool swallow an error, so the first is kept until the end.
        self.failure: BaseException | None = None
        # Gets what answers no request. The step that is at work sets it.
        self.on_notice: Callable[[Notice], None] = lambda _: None
        self.stream = Stream(connection, self._follow)

    @property
    def stopped(self) -> bool:
        return self.over or self.failure is not None

    async def ask(self, request: StepsRequest) -> StepsResponse:
        response = await self.stream.ask(request)
        if response.HasField("error"):
            raise from_step_error(response.error)
        return response

    async def ask_in_step(
        self, request: StepsRequest, history: Sequence[Message] | None = None, offered: Sequence[Message] = ()
    ) -> StepsResponse:
        """Tells the engine first of what Strands has changed in the history."""
        edit = self.transcript.edit([*self.agent.messages, *self.ahead] if history is None else history)
        if edit is not None:
            request.history.CopyFrom(edit)
        self.transcript.offer(*offered)
        return await self.ask(request)

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error

    def publish(self, ahead: int = 0) -> None:
        """Gives the agent the engine's history, but for the last messages, which Strands is about to append."""
        messages = self.transcript.messages
        split = len(messages) - ahead
        self.agent.messages[:] = messages[:split]
        self.ahead = messages[split:]

    async def catch_up(self) -> None:
        """Appends the messages that only the engine knows of in Strands' own way, so that its sessions store them."""
        await self.agent._append_messages(*self.ahead)

    def _follow(self, response: Notice) -> None:
        if isinstance(response, HostError) or response.id == 0:
            return self.on_notice(response)
        self.over = response.over
        self.wants_tools = response.wants_tools
        if response.HasField("history"):
            self.transcript.entries = self.transcript.expand(response.history)
        if response.HasField("pause"):
            self._store(PAUSE_KEY, response.pause)
        if response.HasField("state"):
            self._store(STATE_KEY, response.state)
        return None

    def _store(self, key: str, value: str) -> None:
        if value:
            self.agent.state.set(key, value)
        else:
            self.agent.state.delete(key)
