"""Chats in Strands for Python, alone and under the plugin. Each line of input asks for a turn of one of them."""

import json
import sys
import uuid

from strands import Agent, tool
from strands.models import Model

from hookbus.strands import HookbusPlugin

PIECES = 20


def text_for(number):
    return f"{number} ".ljust(1000, "x")


class Instant(Model):
    """Calls the tool, and then streams a reply."""

    update_config = structured_output = None

    def __init__(self):
        self.config = {"model_id": "instant"}
        self.system_prompt = None

    def get_config(self):
        return self.config

    async def stream(self, messages, tool_specs=None, system_prompt=None, **options):
        self.system_prompt = system_prompt
        replies = "toolResult" in messages[-1]["content"][0]
        yield {"messageStart": {"role": "assistant"}}
        if replies:
            for _ in range(PIECES):
                yield {"contentBlockDelta": {"delta": {"text": "word " * 10}}}
        else:
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": uuid.uuid4().hex, "name": "run_sql"}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": '{"sql": "SELECT 1"}'}}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn" if replies else "tool_use"}}


@tool
def run_sql(sql: str) -> str:
    """Runs a query."""
    return text_for(sql)


def new_agent(plugins, length):
    roles = ("user", "assistant")
    return Agent(
        Instant(),
        system_prompt="You are a careful analyst.",
        messages=[{"role": roles[number % 2], "content": [{"text": text_for(number)}]} for number in range(length)],
        tools=[run_sql],
        plugins=plugins,
        context_manager=False,
        callback_handler=None,
    )


plugin = HookbusPlugin(sys.argv[1])
agents = {}
for line in sys.stdin:
    guarded, length, turn = json.loads(line)
    if (guarded, length) not in agents:
        agents[guarded, length] = new_agent([plugin] if guarded else [], length)
    agent = agents[guarded, length]
    agent(text_for(turn))
    print(json.dumps({"systemPrompt": agent.model.system_prompt, "messages": len(agent.messages)}), flush=True)
