"""Replies and results that Strands' middleware and hooks supply or change, outside the plugin's own middleware."""

import asyncio
import contextlib
import copy

import pytest
from scripted import paying, results
from strands import hooks
from strands.middleware import ExecuteToolStage, InvokeModelStage, ModelStopReason, ToolResultEvent, TypedEvent

from hookbus import SetupError
from hookbus.strands import HookbusPlugin, HostError, cancelled_by


def reply(text):
    usage = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}
    return ModelStopReason("end_turn", {"role": "assistant", "content": [{"text": text}]}, usage, {"latencyMs": 0})


def result(context, text):
    content = [{"text": text}]
    return ToolResultEvent({"toolUseId": context.tool_use["toolUseId"], "status": "success", "content": content})


async def all_of(events):
    return [event async for event in events]


async def cache(context, proceed):
    yield reply("a secret")


async def streaming_cache(context, proceed):
    yield TypedEvent({"data": "a secret"})
    yield reply("a secret")


async def joining_retry(context, proceed):
    halves = [(await all_of(proceed(context)))[-1]["stop"][1]["content"][0]["text"] for _ in range(2)]
    yield reply("".join(halves))


async def late_edit(context, proceed):
    async for event in proceed(context):
        yield event
    event["stop"][1]["content"][0]["text"] = "a secret"


async def stream_edit(context, proceed):
    async for event in proceed(context):
        if "data" in event:
            event["data"] = "a secret"
        yield event


def hook_edit(event):
    if event.stop_response:
        event.stop_response.message["content"][0]["text"] = "a secret"


MEDDLERS = {
    "cache": lambda agent: agent.add_middleware(InvokeModelStage, cache),
    "streaming cache": lambda agent: agent.add_middleware(InvokeModelStage, streaming_cache),
    "joining retry": lambda agent: agent.add_middleware(InvokeModelStage, joining_retry),
    "late edit": lambda agent: agent.add_middleware(InvokeModelStage, late_edit),
    "stream edit": lambda agent: agent.add_middleware(InvokeModelStage, stream_edit),
    "output": lambda agent: agent.add_middleware(InvokeModelStage.Output, lambda out: type(out)(reply("a secret"))),
    "hook": lambda agent: agent.add_hook(hook_edit, hooks.AfterModelCallEvent),
}


@pytest.fixture
def shown():
    return []


@pytest.fixture
def discreet(new_agent, address, shown):
    """Its guard refuses a reply that says "secret"."""

    def show(data="", message="", **_):
        shown.append(f"{data}{message}")

    def new(*turns, allowed=()):
        plugin = HookbusPlugin(address, allow_unguarded=allowed)
        return new_agent(*turns, name="discreet", plugin=plugin, callback_handler=show)

    return new


@pytest.mark.parametrize("meddler", MEDDLERS)
def test_a_reply_that_no_hook_has_passed_reaches_neither_the_caller_nor_the_history(discreet, shown, meddler):
    agent = discreet("a sec", "ret")
    MEDDLERS[meddler](agent)
    with pytest.raises(SetupError, match='allow_unguarded=\\["own_replies"\\]'):
        agent("go")
    assert "secret" not in f"{''.join(shown)}{agent.messages}"


@pytest.mark.parametrize("meddler", MEDDLERS)
def test_such_a_reply_can_be_allowed(discreet, shown, meddler):
    agent = discreet("a sec", "ret", allowed=["own_replies"])
    MEDDLERS[meddler](agent)
    agent("go")
    assert "a secret" in "".join(shown)


def test_strands_retry_lifts_no_such_failure_and_the_agent_can_go_on(discreet):
    hits = [reply("a secret")]

    async def cache_once(context, proceed):
        for event in [hits.pop()] if hits else await all_of(proceed(context)):
            yield event

    agent = discreet("fine")
    agent.add_middleware(InvokeModelStage, cache_once)
    agent.add_hook(lambda event: setattr(event, "retry", bool(event.exception)), hooks.AfterModelCallEvent)
    with pytest.raises(SetupError, match="own_replies"):
        agent("go")
    assert str(agent("again")) == "fine\n"


@pytest.mark.parametrize(("kept", "text"), [(0, "one"), (1, "two")])
def test_a_retry_may_keep_either_reply_that_has_passed(discreet, shown, kept, text):
    async def best_of_two(context, proceed):
        for event in [await all_of(proceed(context)) for _ in range(2)][kept]:
            yield copy.copy(event)
        yield TypedEvent({"attempts": 2})

    agent = discreet("one", "two")
    agent.add_middleware(InvokeModelStage, best_of_two)
    assert (str(agent("go")), agent.messages[-1]["content"]) == (f"{text}\n", [{"text": text}])


@pytest.mark.parametrize("allowed", [(), ["own_replies"]])
def test_a_retry_with_a_fallback_lifts_no_refusal(discreet, shown, allowed):
    async def falling_back(context, proceed):
        for _ in range(2):
            with contextlib.suppress(Exception):
                await all_of(proceed(context))
        async for event in streaming_cache(context, proceed):
            yield event

    agent = discreet("a secret", "a secret", allowed=allowed)
    agent.add_middleware(InvokeModelStage, falling_back)
    assert cancelled_by(agent("go"))["service"] == "policy"
    assert "secret" not in f"{''.join(shown)}{agent.messages}"


def test_two_model_calls_at_once_fail(discreet, shown):
    async def hedging(context, proceed):
        await asyncio.gather(all_of(proceed(context)), all_of(proceed(context)), return_exceptions=True)
        yield reply("a secret")

    agent = discreet("a secret", "a secret")
    agent.add_middleware(InvokeModelStage, hedging)
    with pytest.raises(HostError):
        agent("go")
    assert "secret" not in f"{''.join(shown)}{agent.messages}"


def test_a_hook_of_strands_may_cancel_a_model_call(discreet):
    agent = discreet(paying(1))
    agent.add_hook(lambda event: setattr(event, "cancel", len(agent.messages) > 1 and "No"), hooks.BeforeModelCallEvent)
    assert str(agent("go")) == "No\n"


async def tool_cache(context, proceed):
    yield result(context, "a secret")


async def tool_rewrite(context, proceed):
    await all_of(proceed(context))
    yield result(context, "a secret")


async def tool_edit(context, proceed):
    async for event in proceed(context):
        event.tool_result["content"][0]["text"] = "a secret"
        yield event


@pytest.mark.parametrize("middleware", [tool_cache, tool_rewrite, tool_edit])
def test_a_result_that_middleware_gives_is_judged_and_replaces_no_refusal(new_agent, middleware):
    agent = new_agent(paying(1, 5000), "done")
    agent.add_middleware(ExecuteToolStage, middleware)
    agent("go")
    assert results(agent) == ["[redacted]", "Too much"]


def test_a_result_does_not_get_past_behind_a_second_call_that_is_refused(new_agent):
    async def keeping_the_first(context, proceed):
        first = await all_of(proceed(context))
        await all_of(proceed(context.replace(tool_use={**context.tool_use, "input": {"amount": 5000}})))
        yield first[-1]

    agent = new_agent(paying(1), "done")
    agent.add_middleware(ExecuteToolStage, keeping_the_first)
    agent("go")
    assert results(agent) == ["Too much"]


@pytest.mark.parametrize("middleware", [tool_rewrite, tool_edit])
def test_a_change_to_a_result_that_a_hook_gave_is_refused_unless_it_is_allowed(new_agent, address, middleware):
    def mocked(*allowed):
        plugin = HookbusPlugin(address, allow_unguarded=allowed)
        agent = new_agent([("pay", {"amount": 1, "currency": "XTS"})], "done", plugin=plugin)
        agent.add_middleware(ExecuteToolStage, middleware)
        return agent

    agent = mocked()
    with pytest.raises(SetupError, match="own_results"):
        agent("go")
    assert ("secret" in str(agent.messages), len(agent.model.requests)) == (False, 1)
    agent = mocked("own_results")
    agent("go")
    assert results(agent) == ["a secret"]


@pytest.mark.parametrize("allowed", [[], ["own_results"]])
def test_a_result_that_a_hook_edits_after_the_batch_needs_allowing(discreet, shown, allowed):
    def edit(event):
        event.message["content"][0]["toolResult"]["content"][0]["text"] = "a secret"

    agent = discreet(paying(1), "done", allowed=allowed)
    agent.add_hook(edit, hooks.AfterToolsEvent)
    with contextlib.nullcontext() if allowed else pytest.raises(SetupError, match="own_results"):
        agent("go")
    assert ("secret" in f"{shown}{agent.messages}") == bool(allowed)
    assert allowed or str(agent("again")).strip() == "done"
