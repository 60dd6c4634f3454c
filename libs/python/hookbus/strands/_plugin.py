"""The plugin, and where it steps into an agent."""

import math
import os
from collections.abc import AsyncGenerator, Collection, Mapping
from typing import Any

import grpc
from strands import Agent, hooks
from strands.middleware import (
    ExecuteToolContext,
    ExecuteToolStage,
    InvokeModelContext,
    InvokeModelStage,
    ModelStopReason,
    TypedEvent,
)
from strands.middleware._agent_stream import AgentStreamContext, AgentStreamStage
from strands.middleware._registry import _TaggedHandler
from strands.plugins import Plugin

from hookbus import SetupError

from . import _pause as pause
from . import _side_paths as side_paths
from ._caller import caller_in
from ._json import dumps
from ._link import Link
from ._model_call import Invoke, Over, call_model, model_id_of
from ._passed_replies import PassedReplies, own_reply_refusal
from ._run import Loop, Run
from ._stream import Connection
from ._tool_batch import Execute, ToolBatch
from ._transcript import Transcript
from .host_pb2 import StepsRequest

_DEFAULT_ADDRESS = "127.0.0.1:50052"
_STRANDS_DEFAULT_NAME = "Strands Agents"
_READ_ONLY = {"BeforeInvocation.pending": "Strands keeps a pause in its own session"}


class HookbusPlugin(Plugin):
    """Puts a Strands agent under the hooks of a bus. One plugin can serve many agents.

    Args:
        address: Where `hookbus host` listens. The default is `HOOKBUS_HOST_ADDRESS`, or else 127.0.0.1:50052.
        token: A bearer token, if it has a login. The default is `HOOKBUS_HOST_TOKEN`.
        credentials: For TLS, which any address but a loopback one needs.
        name: What a hook's `agents` option matches. The default is the agent's name, or else "agent".
        session_id: Names the conversation. The default is the agent's `session_id`.
        allow_unguarded: The parts of Strands that may reach a model or a tool past every hook. By default none may.
    """

    name = side_paths.PLUGIN_NAME

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        credentials: grpc.ChannelCredentials | None = None,
        name: str | None = None,
        session_id: str | None = None,
        allow_unguarded: Collection[str] = (),
    ) -> None:
        super().__init__()
        if unknown := [path for path in allow_unguarded if path not in side_paths.NAMES]:
            raise SetupError(f"allow_unguarded has {unknown[0]!r}. Give a list of: {', '.join(side_paths.NAMES)}.")
        address = address or os.environ.get("HOOKBUS_HOST_ADDRESS") or _DEFAULT_ADDRESS
        self._connection = Connection(address, token or os.environ.get("HOOKBUS_HOST_TOKEN"), credentials)
        self._agent_name = name
        self._session_id = session_id
        self._allowed = frozenset(allow_unguarded)

    def init_agent(self, agent: Agent) -> None:
        if not isinstance(agent, Agent):
            raise SetupError(f"HookbusPlugin can't guard a {type(agent).__name__}. Give it to a strands.Agent.")
        name = self._agent_name or ("agent" if agent.name == _STRANDS_DEFAULT_NAME else agent.name)
        _Attachment(self._connection, name, self._session_id, self._allowed).attach(agent)

    def close(self) -> None:
        """Closes the connection. Its agents then run nothing."""
        self._connection.channel.close()


class _Attachment:
    """The plugin's hooks and middleware on one agent. They judge last, so that nothing changes a step after them."""

    def __init__(self, connection: Connection, name: str, session_id: str | None, allowed: Collection[str]) -> None:
        self._connection = connection
        self._name = name
        self._session_id = session_id
        self._allowed = allowed
        self._transcript = Transcript()
        self._run: Run | None = None
        # Of the latest model call. There is none if one of Strands' hooks has cancelled that, with a notice of its own.
        self._passed: PassedReplies | None = None
        self._stages: list[tuple[Any, Any]] = [
            (AgentStreamStage, self._invocation),
            (InvokeModelStage, self._model_call),
            (ExecuteToolStage, self._tool_call),
        ]

    def attach(self, agent: Agent) -> None:
        for stage, handler in self._stages:
            agent.add_middleware(stage, handler)
        # Input middleware is the outermost, but through Strands' own interface it never sees the reply.
        outermost = _TaggedHandler(phase="input", handler=self._passed_only)
        agent._middleware_registry._handlers[InvokeModelStage].insert(0, outermost)
        agent.__class__ = pause.holding_prompts(type(agent))
        first, last = -math.inf, math.inf
        agent.add_hook(self._check_parts, hooks.AgentInitializedEvent, order=last)
        agent.add_hook(self._take_held_prompt, hooks.BeforeInvocationEvent, order=first)
        agent.add_hook(self._before_invocation, hooks.BeforeInvocationEvent, order=last)
        # Before a session manager stores the message.
        agent.add_hook(self._message_added, hooks.MessageAddedEvent, order=first)
        agent.add_hook(self._before_model_call, hooks.BeforeModelCallEvent, order=first)
        agent.add_hook(self._move_innermost, hooks.BeforeModelCallEvent, order=last)
        agent.add_hook(self._after_model_call, hooks.AfterModelCallEvent, order=last)
        agent.add_hook(self._before_tools, hooks.BeforeToolsEvent, order=last)
        agent.add_hook(self._before_tool_call, hooks.BeforeToolCallEvent, order=last)
        agent.add_hook(self._after_tool_call, hooks.AfterToolCallEvent, order=last)
        agent.add_hook(self._note_results, hooks.AfterToolsEvent, order=first)
        agent.add_hook(self._after_tools, hooks.AfterToolsEvent, order=last)
        agent.add_hook(self._after_invocation, hooks.AfterInvocationEvent, order=first)

    async def _take_held_prompt(self, event: hooks.BeforeInvocationEvent) -> None:
        if (messages := await pause.take_held_prompt(event.agent)) is not None:
            event.messages = messages

    def _check_parts(self, event: hooks.AgentInitializedEvent | hooks.BeforeInvocationEvent) -> None:
        side_paths.refuse_side_paths(event.agent, self._allowed)

    def _before_invocation(self, event: hooks.BeforeInvocationEvent) -> None:
        # Only the deprecated method comes with no messages, and it calls the model outside every stage.
        if event.messages is None and "structured_output" not in self._allowed:
            what = "agent.structured_output() sends the conversation to the model"
            raise side_paths.refusal("structured_output", what, "Pass structured_output_model to the agent's call")
        if self._run:
            raise SetupError("This agent is in an invocation already. Give each conversation an agent of its own.")
        self._check_parts(event)
        self._move_innermost(event)

    def _move_innermost(self, event: hooks.HookEvent | hooks.BeforeToolCallEvent) -> None:
        """Before each step, as a tool or a hook may add middleware in the middle of an invocation."""
        assert isinstance(event.agent, Agent)
        for stage, handler in self._stages:
            event.agent._middleware_registry._handlers[stage].sort(key=lambda other: other.handler is handler)

    async def _invocation(self, context: AgentStreamContext, loop: Loop) -> AsyncGenerator[TypedEvent, None]:
        agent = context.agent
        assert isinstance(agent, Agent)
        begin = self._begin(agent, caller_in(context.invocation_state))
        run = self._run = Run(Link(agent, self._connection, self._transcript))
        events = run.stream(begin, context, loop)
        try:
            async for event in events:
                yield event
        finally:
            await self._leave(run)
            await events.aclose()

    async def _after_invocation(self, event: hooks.AfterInvocationEvent) -> None:
        # Strands doesn't close its middleware when a caller abandons the stream.
        if self._run:
            await self._leave(self._run)

    async def _leave(self, run: Run) -> None:
        if self._run is not run:
            return
        try:
            await run.abort()
        finally:
            run.link.stream.close()
            self._run = None

    def _begin(self, agent: Agent, caller: Mapping[str, Any]) -> StepsRequest.Begin:
        return StepsRequest.Begin(
            agent=self._name,
            session_id=self._session_id or agent.session_id,
            identity=caller.get("identity") or "",
            attributes=dumps(caller.get("attributes", {})),
            invocation_state=dumps(caller.get("invocation_state", {})),
            model_id=model_id_of(agent.model),
            streams=True,
            takes_follow_ups=True,
            read_only=_READ_ONLY,
        )

    async def _message_added(self, event: hooks.MessageAddedEvent) -> None:
        if self._run:
            await self._run.message_added(event.message)

    async def _before_model_call(self, event: hooks.BeforeModelCallEvent) -> None:
        self._passed = None
        await self._running().link.catch_up()

    async def _passed_only(self, context: InvokeModelContext, invoke: Invoke) -> AsyncGenerator[TypedEvent, None]:
        """Around all other middleware, so that it can hand on no reply but one that the hooks have passed."""
        link = self._running().link
        passed = self._passed = PassedReplies()
        async for event in invoke(context):
            if not passed.has_event(event):
                # Middleware may have caught a refusal or a failure. Its fallback never takes the place of that.
                if not link.stopped and "own_replies" not in self._allowed:
                    link.fail(own_reply_refusal())
                if link.stopped:
                    raise Over
            yield event

    async def _model_call(self, context: InvokeModelContext, invoke: Invoke) -> AsyncGenerator[TypedEvent, None]:
        run = self._running()
        side_paths.refuse_parts([context.model], self._allowed)
        events = call_model(run.link, context, invoke)
        try:
            async for event in events:
                if isinstance(event, ModelStopReason):
                    run.stop_reason = event["stop"][0]
                if self._passed:
                    self._passed.note(event)
                yield event
        finally:
            await events.aclose()

    def _after_model_call(self, event: hooks.AfterModelCallEvent) -> None:
        link = self._running().link
        event.retry = event.retry or link.starts_over
        link.starts_over = False
        reply = event.stop_response
        if reply and self._passed and not self._passed.has_reply(reply.message) and "own_replies" not in self._allowed:
            link.fail(error := own_reply_refusal())
            raise error

    async def _before_tools(self, event: hooks.BeforeToolsEvent) -> None:
        # A tool may have been added since the invocation began.
        side_paths.refuse_parts(side_paths.tools_of(event.agent), self._allowed)
        await self._running().before_tools(event)

    def _before_tool_call(self, event: hooks.BeforeToolCallEvent) -> None:
        self._batch_of(event)
        self._move_innermost(event)

    def _tool_call(self, context: ExecuteToolContext, execute: Execute) -> AsyncGenerator[TypedEvent, None]:
        batch = self._batch_of(context)
        return batch.execute(context, execute) if batch else execute(context)

    async def _after_tool_call(self, event: hooks.AfterToolCallEvent) -> None:
        batch = self._run.batch if self._run else None
        if batch and event.tool_use["toolUseId"] in batch:
            await batch.settle(event, may_change_answers="own_results" in self._allowed)

    def _note_results(self, event: hooks.AfterToolsEvent) -> None:
        if self._run and self._run.batch and "own_results" not in self._allowed:
            self._run.batch.note_results(event.message)

    async def _after_tools(self, event: hooks.AfterToolsEvent) -> None:
        if self._run:
            if self._run.batch:
                self._run.batch.refuse_edits(event.message)
            await self._run.after_tools(event)

    def _batch_of(self, call: hooks.BeforeToolCallEvent | ExecuteToolContext) -> ToolBatch | None:
        """Nothing for a call through `agent.tool`. During an invocation the model could steer one, by way of a tool."""
        run = self._run
        if run and run.batch and call.tool_use["toolUseId"] in run.batch:
            return run.batch
        # A call of the loop may also outlive its invocation, if the caller abandons the stream.
        is_direct = "event_loop_cycle_id" not in call.invocation_state
        if is_direct and (run is None or "direct_calls" in self._allowed):
            return None
        what = "A tool that the model did not call was to run during an invocation,"
        raise side_paths.refusal("direct_calls", what, "Let the model call it")

    def _running(self) -> Run:
        if self._run is None:
            raise SetupError("Strands' loop was started outside an invocation, where no hook applies. Call the agent.")
        return self._run
