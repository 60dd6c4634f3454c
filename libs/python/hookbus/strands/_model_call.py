"""A model call under the hooks, with its retries and its stream."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from typing import Any, cast

from strands import Agent
from strands.interrupt import Interrupt, InterruptException
from strands.middleware import InvokeModelContext, ModelStopReason, TypedEvent
from strands.types._events import ModelStreamChunkEvent
from strands.types.content import Message, split_system_prompt
from strands.types.event_loop import Metrics, StopReason, Usage

from . import _content as content
from ._errors import HostError, as_utf8, to_step_error
from ._json import dumps, loads
from ._link import Link
from ._shown_reply import ShownReply
from .host_pb2 import StepsRequest, StepsResponse

Invoke = Callable[[InvokeModelContext], AsyncGenerator[TypedEvent, None]]


class Over(InterruptException):
    """Leaves Strands' loop when the engine allows no more. Strands would retry or wrap any other kind of exception."""

    def __init__(self) -> None:
        super().__init__(Interrupt("hookbus", "hookbus"))


def model_id_of(model: object) -> str:
    config = getattr(model, "config", None)
    return str(config.get("model_id") or "unknown") if isinstance(config, Mapping) else "unknown"


async def call_model(link: Link, context: InvokeModelContext, invoke: Invoke) -> AsyncGenerator[TypedEvent, None]:
    while not link.stopped:
        attempt = _Attempt(link, context)
        events = attempt.run(invoke)
        try:
            async for event in events:
                yield event
        except Exception as error:
            # Strands may yet answer the model's own error, with a retry or a shorter history.
            if error is attempt.model_error and not link.over:
                raise
            link.fail(error)
        finally:
            await events.aclose()
        if attempt.answered:
            return
        if attempt.stop:
            # Strands counts only the attempt that it gets to see.
            cast(Agent, context.agent).event_loop_metrics.update_usage(attempt.stop["stop"][2])
        if link.starts_over:
            raise attempt.model_error or RuntimeError("A hook has changed the history, and asks for another attempt.")
    raise Over


class _Attempt:
    def __init__(self, link: Link, context: InvokeModelContext) -> None:
        self._link = link
        self._context = context
        self._shown = ShownReply()
        # The model's events and the engine's, in the order of their arrival. None marks the end of a task.
        self._inbox: asyncio.Queue[TypedEvent | StepsResponse | HostError | None] = asyncio.Queue()
        self._live = False
        self._last_chunks: list[TypedEvent] = []
        self.stop: ModelStopReason | None = None
        self.model_error: BaseException | None = None
        self.answered = False

    async def run(self, invoke: Invoke) -> AsyncGenerator[TypedEvent, None]:
        link = self._link
        link.on_notice = self._inbox.put_nowait
        allowed = await self._begin()
        if allowed is None:
            return
        working = asyncio.create_task(self._generate(invoke(allowed)))
        settling = None
        try:
            for step in ("generate", "settle"):
                if step == "settle":
                    settling = asyncio.create_task(self._settle())
                (settling or working).add_done_callback(lambda _: self._inbox.put_nowait(None))
                while (item := await self._inbox.get()) is not None:
                    for event in self._show(item, working):
                        yield event
        finally:
            tasks = [working, settling] if settling else [working]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        assert settling
        verdict = None if settling.exception() else settling.result()
        if verdict is not None and verdict.HasField("reply"):
            for event in self._finish(verdict.reply):
                yield event
            return
        for event in self._shown.reset():
            yield event
        settling.result()

    async def _begin(self) -> InvokeModelContext | None:
        link, context = self._link, self._context
        transcript = link.transcript
        edit = transcript.edit([*link.agent.messages, *link.ahead])
        messages, entries = transcript.describe(context.messages)
        known = {id(entry.view) for entry in transcript.entries}
        transcript.offered = [entry for entry in entries if id(entry.view) not in known]
        request = StepsRequest.Model(
            model_id=model_id_of(context.model),
            context_window=context.model.context_window_limit,
            system_prompt=split_system_prompt(context.system_prompt)[0],
            tool_specs=dumps(content.view_of_specs(context.tool_specs)),
            messages=messages,
        )
        response = await link.ask(StepsRequest(model=request, history=edit))
        if not response.HasField("model_input"):
            return None
        allowed = response.model_input
        self._live = allowed.streams_live
        specs = context.tool_specs
        return context.replace(
            messages=[entry.message for entry in transcript.expand(allowed.messages)],
            system_prompt=content.restore_system_prompt(allowed.system_prompt or None, context.system_prompt),
            tool_specs=content.restore_specs(loads(allowed.tool_specs), specs) if allowed.tool_specs else specs,
        )

    async def _generate(self, events: AsyncGenerator[TypedEvent, None]) -> None:
        """In a task of its own, so that text which hooks release is shown while the model is silent."""
        try:
            async for event in events:
                if isinstance(event, ModelStopReason):
                    self.stop = event
                    continue
                if isinstance(event, ModelStreamChunkEvent):
                    self._report(event.chunk)
                self._inbox.put_nowait(event)
                # A model that never waits would keep the engine's answers out.
                await asyncio.sleep(0)
        except Exception as error:
            self.model_error = error
        finally:
            await events.aclose()

    def _report(self, chunk: Mapping[str, Any]) -> None:
        delta = chunk.get("contentBlockDelta", {}).get("delta", {})
        other = delta.get("toolUse", {}).get("input") or delta.get("reasoningContent", {}).get("text")
        if delta.get("text") and self._live:
            return self._link.stream.tell_text_soon(as_utf8(delta["text"]))
        if delta.get("text"):
            output = StepsRequest.Output(text=as_utf8(delta["text"]))
        elif other:
            output = StepsRequest.Output(other=as_utf8(other))
        elif "contentBlockStop" in chunk:
            output = StepsRequest.Output(end_of_text=True)
        else:
            return None
        return self._link.stream.tell(StepsRequest(output=output))

    def _show(self, item: TypedEvent | StepsResponse | HostError, working: asyncio.Task[None]) -> Iterator[TypedEvent]:
        if isinstance(item, TypedEvent):
            chunk = item.get("event", {})
            # Strands itself acts on a provider's redaction.
            if self._live or "redactContent" in chunk:
                self._shown.text += item.get("data", "")
                yield item
            elif "metadata" in chunk:
                # The rest of it may be a provider's trace, which quotes the reply.
                figures = {key: chunk["metadata"][key] for key in ("usage", "metrics") if key in chunk["metadata"]}
                self._last_chunks.append(ModelStreamChunkEvent(cast(Any, {"metadata": figures})))
        elif isinstance(item, HostError) or item.HasField("stop_model"):
            working.cancel()
        elif not self._live:
            yield from self._shown.reset() if item.progress.reset else self._shown.write(item.progress.text)

    async def _settle(self) -> StepsResponse:
        link = self._link
        request = StepsRequest.SettleModel(defer=True)
        if self.stop:
            stop_reason, message, usage, _ = self.stop["stop"]
            if stop_reason == "cancelled":
                raise Cancelled
            usage = content.view_of_usage(usage)
            request.reply = dumps({"message": content.view_of(message), "stopReason": stop_reason, "usage": usage})
        else:
            stopped = HostError("A hook has stopped the reply.", name="AbortError")
            request.error.CopyFrom(to_step_error(self.model_error or stopped))
        # A provider's guardrail may have redacted the prompt meanwhile, so the agent's history is not simply replaced.
        known = link.transcript.entries
        try:
            verdict = await link.ask(StepsRequest(settle_model=request))
        except HostError as error:
            if self.model_error and error.name == request.error.name:
                raise self.model_error from None
            raise
        finally:
            if link.transcript.entries is not known:
                link.publish()
        link.starts_over = verdict.HasField("retry") and link.transcript.entries is not known
        return verdict

    def _finish(self, reply: StepsResponse.Reply) -> Iterator[TypedEvent]:
        empty: Message = {"role": "assistant", "content": []}
        nothing = (None, empty, Usage(inputTokens=0, outputTokens=0, totalTokens=0), Metrics(latencyMs=0))
        _, original, usage, metrics = self.stop["stop"] if self.stop else nothing
        blocks = content.restore_blocks(loads(reply.message)["content"], original["content"])
        message: Message = {**original, "content": blocks}
        if not self._live or blocks != original["content"]:
            if self._live:
                yield from self._shown.reset()
            yield from self._shown.finish(message, reply.stop_reason)
            yield from self._last_chunks
        self.answered = True
        yield ModelStopReason(cast(StopReason, reply.stop_reason), message, usage, metrics)


class Cancelled(Exception):
    """The agent's `cancel()` or its `cancel_signal` has cut the reply short."""
