"""Runs real Strands agents for a test in Node, which plays their models and tools. It decides nothing.

Each line of stdin and of stdout is a JSON object. Lines with the same `id` belong to one exchange.
"""

import asyncio
import itertools
import logging
import sys

from strands import Agent
from strands.models import Model
from strands.types.exceptions import ContextWindowOverflowException, ModelThrottledException
from strands.types.tools import AgentTool

from hookbus.strands import HookbusPlugin, HostError, cancelled_by
from hookbus.strands._content import view_of, view_of_specs
from hookbus.strands._errors import underlying
from hookbus.strands._json import dumps, loads

agents = {}
turns = {}
inboxes = {}
ids = itertools.count(1)


def send(**line):
    print(dumps(line), flush=True)


def ask(**line):
    exchange = next(ids)
    inboxes[exchange] = asyncio.Queue()
    send(id=exchange, **line)
    return exchange, inboxes[exchange]


def thrown(error):
    kinds = {"throttled": ModelThrottledException, "context_overflow": ContextWindowOverflowException}
    exception = kinds.get(error["code"], type(error["name"], (Exception,), {}))(error["message"])
    exception.code = error["code"]
    return exception


class PlayedModel(Model):
    def __init__(self, agent, config):
        self.agent = agent
        self.config = config

    def get_config(self):
        return self.config

    update_config = structured_output = None

    async def stream(self, messages, tool_specs=None, system_prompt=None, **_):
        request = {"messages": messages, "toolSpecs": view_of_specs(tool_specs or []), "systemPrompt": system_prompt}
        exchange, inbox = ask(type="generate", agent=self.agent, request=request)
        try:
            yield {"messageStart": {"role": "assistant"}}
            while "text" in (line := await inbox.get()):
                yield {"contentBlockDelta": {"delta": {"text": line["text"]}}}
        finally:
            send(type="stop", id=exchange)
        if "error" in line:
            raise thrown(line["error"])
        reply = line["reply"]
        yield {"contentBlockStop": {}}
        for call in (block["toolUse"] for block in reply["message"]["content"] if "toolUse" in block):
            yield {"contentBlockStart": {"start": {"toolUse": call}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": dumps(call["input"])}}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": reply["stopReason"]}}
        if usage := reply.get("usage"):
            yield {"metadata": {"usage": {**usage, "totalTokens": usage["inputTokens"] + usage["outputTokens"]}}}


class PlayedTool(AgentTool):
    tool_name = tool_spec = None
    tool_type = "played"

    def __init__(self, agent, spec):
        super().__init__()
        self.agent = agent
        self.tool_name = spec["name"]
        self.tool_spec = {**spec, "inputSchema": {"json": spec["inputSchema"]}}

    async def stream(self, tool_use, invocation_state, **_):
        line = await ask(type="run", agent=self.agent, call=tool_use)[1].get()
        if "error" in line:
            raise thrown(line["error"])
        yield {"toolUseId": tool_use["toolUseId"], "status": "success", "content": line["content"]}


def new_agent(key, options):
    config = {"model_id": options["modelId"], "context_window_limit": options.get("contextWindow")}
    return Agent(
        name=options["name"],
        model=PlayedModel(key, config),
        system_prompt=options.get("systemPrompt"),
        messages=options["messages"],
        tools=[PlayedTool(key, spec) for spec in options["tools"]],
        context_manager=False,
        retry_strategy=None,
        callback_handler=None,
        plugins=[HookbusPlugin(options["address"], session_id=options.get("sessionId"))],
    )


def progress_in(event):
    if "data" in event:
        yield {"type": "text", "text": event["data"]}
    if "hookbus_reset" in event:
        yield {"type": "reset"}
    for block in event.get("message", {}).get("content", []):
        yield from ({"type": kind, kind: block[kind]} for kind in ("toolUse", "toolResult") if kind in block)


def describe(result):
    usage = result.metrics.latest_agent_invocation.usage
    return {
        "message": view_of(result.message),
        "stopReason": result.stop_reason,
        "cancelledBy": cancelled_by(result),
        "interrupts": [{**asked.reason, "id": asked.id.removeprefix("hookbus:")} for asked in result.interrupts or []],
        "usage": {key: count for key, count in usage.items() if key != "totalTokens"},
    }


async def take_turn(line):
    key = line["agent"]
    agent = agents[key] = agents.get(key) or new_agent(key, line["options"])
    try:
        async for event in agent.stream_async(line["prompt"], invocation_state={"hookbus": line["caller"]}):
            for progress in progress_in(event):
                send(type="progress", agent=key, progress=progress)
        ending = {"result": describe(event["result"])}
    except BaseException as wrapped:
        error = underlying(wrapped)
        fields = (
            {"name": error.name, **vars(error)}
            if isinstance(error, HostError)
            else {"code": getattr(error, "code", "")}
        )
        ending = {"error": {"name": type(error).__name__, "message": str(error), **fields}}
    send(type="ended", agent=key, messages=[view_of(message) for message in agent.messages], **ending)


async def main():
    # Strands logs each error that the table provokes.
    logging.getLogger("strands").setLevel(logging.CRITICAL)
    while text := await asyncio.to_thread(sys.stdin.readline):
        line = loads(text)
        if line.get("type") == "turn":
            turns[line["agent"]] = asyncio.create_task(take_turn(line))
        elif line.get("type") == "abort":
            turns[line["agent"]].cancel()
        else:
            inboxes[line["id"]].put_nowait(line)


asyncio.run(main())
