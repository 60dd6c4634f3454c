"""One invocation of a Strands agent, from its input to its end."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Any, cast

from strands.agent import AgentResult
from strands.hooks import AfterToolsEvent, BeforeToolsEvent
from strands.interrupt import Interrupt, InterruptException
from strands.middleware import TypedEvent
from strands.middleware._agent_stream import AgentStreamContext
from strands.types._events import EventLoopStopEvent
from strands.types.content import Message

from . import _pause as pause
from ._content import Fields, calls_in, view_of
from ._errors import HostError, from_step_error, to_step_error, underlying
from ._json import dumps, loads
from ._link import PAUSE_KEY, STATE_KEY, Link
from ._model_call import Cancelled, Over
from ._shown_reply import ShownReply, reset_event
from ._tool_batch import NOT_RUN, ToolBatch
from .host_pb2 import StepsRequest, StepsResponse

Loop = Callable[[AgentStreamContext], AsyncGenerator[TypedEvent, None]]
End = StepsRequest.End


def cancelled_by(result: AgentResult) -> dict[str, str] | None:
    """The `service` and the `hook` that refused the input, a model call or the reply, if one did."""
    return cast(Any, result.message).get("metadata", {}).get("custom", {}).get("hookbus_cancelled_by")  # type: ignore[no-any-return]


class Run:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.batch: ToolBatch | None = None
        # Of the model's latest reply.
        self.stop_reason = ""
        self._asked: list[Interrupt] = []
        self._ending: asyncio.Task[StepsResponse] | None = None

    async def stream(
        self, begin: StepsRequest.Begin, context: AgentStreamContext, loop: Loop
    ) -> AsyncGenerator[TypedEvent, None]:
        """Runs Strands' loop for the prompt, and again for each follow-up that a hook asks for."""
        link = self.link
        opening = self._begin(begin, context.messages)
        while True:
            stop: EventLoopStopEvent | None = None
            try:
                await opening
                if not link.over:
                    async for event in loop(dataclasses.replace(context, messages=[*link.ahead])):
                        if isinstance(event, EventLoopStopEvent):
                            stop = event
                        else:
                            yield event
            except Over:
                pass
            except InterruptException:
                await self._end(End(pause=True) if link.wants_tools else End(last=_last(None, "interrupt")))
                raise
            except Exception as error:
                link.fail(error)

            if self._is_cancelled(stop):
                await self.abort()
                yield stop or self._stop("cancelled", _assistant("Cancelled by user"), context)
                return
            chosen_by_engine = link.over
            ended = await self._end(self._reason(stop))
            if stop is None or chosen_by_engine:
                result = loads(ended.result)
                if result["stopReason"] == "end_turn" and result["text"] and not calls_in(result["message"]):
                    for event in ShownReply().finish(result["message"], "end_turn"):
                        yield event
                stop = self._stop_at(result, stop, context)
            if not ended.follows:
                yield stop
                return
            # The reply to a follow-up takes this one's place.
            yield reset_event()
            opening = self._follow_up()

    async def abort(self) -> None:
        """Ends an invocation that Strands or its caller has left."""
        try:
            await self._end(End(abort=True), checked=False)
        except HostError:
            # A stream that has broken has aborted it already.
            return

    async def message_added(self, message: Message) -> None:
        link = self.link
        if link.ahead and link.ahead[0] is message:
            del link.ahead[0]
            return
        # The engine gives an open batch its results as it ends, and its history then replaces the agent's.
        if link.stopped or self.batch:
            return
        request = StepsRequest.AddMessage(message=dumps(view_of(message)))
        # Only the engine's own end closes calls that must not run. Strands may go on after any other reply.
        if calls_in(message):
            request.stop_reason = self.stop_reason
        earlier = [other for other in link.agent.messages if other is not message]
        try:
            await link.ask_in_step(StepsRequest(add_message=request), earlier, offered=[message])
        except Exception as error:
            link.fail(error)
            raise
        else:
            if link.transcript.entries and link.transcript.entries[-1].view["role"] == message["role"]:
                link.transcript.adopt(-1, message)
        finally:
            link.publish()

    async def before_tools(self, event: BeforeToolsEvent) -> None:
        link = self.link
        if link.stopped:
            event.cancel = NOT_RUN
            return
        batch = ToolBatch(link, event.message)
        await batch.judge(skip=bool(event.cancel), finished=pause.finished_calls(link.agent))
        if batch.questions:
            self._asked = pause.ask(link.agent, batch.questions)
            raise InterruptException(self._asked[0])
        self.batch = batch

    async def after_tools(self, event: AfterToolsEvent) -> None:
        if self.batch is None or not self.batch.has_all(event.message):
            return
        batch, self.batch = self.batch, None
        try:
            await batch.end(event.message)
        except Exception as error:
            self.link.fail(error)

    async def _begin(self, begin: StepsRequest.Begin, given: list[Message]) -> None:
        link = self.link
        agent, transcript = link.agent, link.transcript
        try:
            begin.input.extend(dumps(view_of(message)) for message in given)
            begin.pause = agent.state.get(PAUSE_KEY) or ""
            begin.state = agent.state.get(STATE_KEY) or ""
            if begin.pause and not given:
                begin.answers = dumps(pause.answers_given(agent))
            if not transcript.bookmark:
                transcript.forget()
            begin.bookmark, transcript.bookmark = transcript.bookmark, ""
            try:
                await link.ask_in_step(StepsRequest(begin=begin), offered=given)
            except HostError as error:
                if (error.name, error.code) != ("ServiceError", "not_found"):
                    raise
                transcript.forget()
                begin.bookmark = ""
                await link.ask_in_step(StepsRequest(begin=begin), offered=given)
        except (TypeError, ValueError, KeyError):
            # Nothing was sent, so there is no invocation to end, and the agent's history is the only one.
            link.stream.close()
            raise
        self._hold_input(len(given))

    async def _follow_up(self) -> None:
        self._ending = None
        await self.link.ask(StepsRequest(follow_up=StepsRequest.FollowUp()))
        self._hold_input(1)

    def _hold_input(self, given: int) -> None:
        """Leaves what the engine has added for Strands to append, so that its sessions store what passed."""
        link = self.link
        held = {id(message) for message in link.agent.messages}
        messages = link.transcript.messages
        added = next((count for count, message in enumerate(reversed(messages)) if id(message) in held), len(messages))
        # A hook that has rewritten the whole history has not added all of it.
        link.publish(ahead=min(added, given) if held and added == len(messages) else added)
        # A prompt that is refused leaves the pause as it was.
        if not link.wants_tools and not link.over:
            pause.drop_paused_batch(link.agent)

    def _is_cancelled(self, stop: EventLoopStopEvent | None) -> bool:
        failure = self.link.failure
        return isinstance(failure, Cancelled) or (not failure and stop is not None and stop["stop"][0] == "cancelled")

    def _reason(self, stop: EventLoopStopEvent | None) -> End:
        link = self.link
        if link.failure:
            return End(error=to_step_error(underlying(link.failure)))
        if stop is None or link.over:
            return End()
        stop_reason, message, *_ = stop["stop"]
        if link.wants_tools and stop_reason in ("interrupt", "checkpoint"):
            return End(pause=True)
        return End(last=_last(message, stop_reason))

    async def _end(self, reason: End, *, checked: bool = True) -> StepsResponse.Ended:
        link = self.link
        if checked and not link.failure:
            await link.catch_up()
        self._ending = self._ending or asyncio.create_task(self._conclude(reason))
        try:
            ended = (await asyncio.shield(self._ending)).ended
        except HostError as error:
            link.fail(error)
            ended = StepsResponse.Ended()
        if checked and link.failure:
            cause = underlying(link.failure)
            raise cause if isinstance(cause, HostError) else link.failure
        if checked and ended.HasField("error"):
            raise from_step_error(ended.error)
        return ended

    async def _conclude(self, reason: End) -> StepsResponse:
        link = self.link
        response = await link.ask(StepsRequest(end=reason))
        self.batch = None
        link.transcript.bookmark = response.ended.bookmark
        link.publish()
        if not link.agent.state.get(PAUSE_KEY):
            pause.drop_paused_batch(link.agent)
        return response

    def _stop_at(
        self, result: Fields, stop: EventLoopStopEvent | None, context: AgentStreamContext
    ) -> EventLoopStopEvent:
        message = result["message"]
        if by := result.get("cancelledBy"):
            message["metadata"] = {"custom": {"hookbus_cancelled_by": by}}
        interrupts = pause.with_questions(stop["stop"][4] or [], self._asked) if stop and result["interrupts"] else None
        return self._stop(result["stopReason"], message, context, interrupts)

    def _stop(
        self, stop_reason: Any, message: Message, context: AgentStreamContext, interrupts: list[Interrupt] | None = None
    ) -> EventLoopStopEvent:
        state = context.invocation_state.get("request_state", {})
        return EventLoopStopEvent(stop_reason, message, self.link.agent.event_loop_metrics, state, interrupts)


def _assistant(text: str) -> Message:
    return {"role": "assistant", "content": [{"text": text}]}


def _last(message: Mapping[str, Any] | None, stop_reason: str) -> str:
    """At one of its limits Strands ends with whatever message came last."""
    is_reply = message is not None and message["role"] == "assistant" and message["content"]
    return dumps(
        {"message": view_of(cast(Message, message) if is_reply else _assistant("")), "stopReason": stop_reason}
    )
