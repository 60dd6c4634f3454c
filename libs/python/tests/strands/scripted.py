"""A model that plays a script, and what reads and answers its agent."""

import json
import uuid

from strands.models import Model


class Scripted(Model):
    """Each turn is a text, or a list of calls as (name, input)."""

    update_config = structured_output = None

    def __init__(self, *turns):
        self.turns = list(turns)
        self.config = {"model_id": "scripted"}
        self.requests = []

    def get_config(self):
        return self.config

    async def stream(self, messages, tool_specs=None, system_prompt=None, **options):
        self.requests.append({"messages": messages, "system_prompt": system_prompt, **options})
        turn = self.turns.pop(0)
        yield {"messageStart": {"role": "assistant"}}
        if isinstance(turn, str):
            for character in turn:
                yield {"contentBlockDelta": {"delta": {"text": character}}}
            yield {"contentBlockStop": {}}
        else:
            for name, given in turn:
                call = {"toolUseId": uuid.uuid4().hex, "name": name, "reasoningSignature": "signed"}
                yield {"contentBlockStart": {"start": {"toolUse": call}}}
                yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(given)}}}}
                yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn" if isinstance(turn, str) else "tool_use"}}


def paying(*amounts):
    return [("pay", {"amount": amount}) for amount in amounts]


def results(agent):
    blocks = (block for message in agent.messages for block in message["content"])
    return [block["toolResult"]["content"][0]["text"] for block in blocks if "toolResult" in block]


def answers(result, response=True):
    return [{"interruptResponse": {"interruptId": asked.id, "response": response}} for asked in result.interrupts]
