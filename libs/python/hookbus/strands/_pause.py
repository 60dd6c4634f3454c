"""The hooks' questions as Strands interrupts."""

import functools
from collections.abc import Sequence
from typing import Any

from strands import Agent
from strands.interrupt import Interrupt
from strands.types.content import Message

from ._content import Fields

_PREFIX = "hookbus:"


class _HeldPrompt(list[Any]):
    """To Strands it is a list of no answers."""

    def __init__(self, prompt: Any) -> None:
        self.prompt = prompt


@functools.cache
def holding_prompts(base: type[Agent]) -> type[Agent]:
    """Strands refuses a prompt before any hook runs. A method set on the agent would run it even for a copy of it."""

    def stream_async(agent: Agent, prompt: Any = None, *others: Any, **options: Any) -> Any:
        return base.stream_async(agent, _hold_prompt(agent, prompt), *others, **options)

    return type(base.__name__, (base,), {"stream_async": stream_async, "__module__": base.__module__})


def _hold_prompt(agent: Agent, prompt: Any) -> Any:
    """Strands takes no prompt during a pause. If the pause is the hooks' alone, that is for the engine to decide."""
    state = agent._interrupt_state
    is_ours = state.activated and all(key.startswith(_PREFIX) for key in state.interrupts) and not finished_calls(agent)
    is_prompt = isinstance(prompt, str) or (
        isinstance(prompt, list) and prompt and not any("interruptResponse" in part for part in prompt)
    )
    return _HeldPrompt(prompt) if is_ours and is_prompt else prompt


async def take_held_prompt(agent: Agent) -> list[Message] | None:
    state = agent._interrupt_state
    held = state.context.get("responses")
    if not isinstance(held, _HeldPrompt):
        return None
    state.context["responses"] = []
    # Strands would read no prompt in a pause, and would give the waiting calls results of its own.
    history, agent.messages, state.activated = agent.messages, [], False
    try:
        return await agent._convert_prompt_to_messages(held.prompt)
    finally:
        agent.messages, state.activated = history, True


def answers_given(agent: Agent) -> Fields:
    """Only what this very call has answered. Strands also remembers the answers of an invocation that was refused."""
    responses = (content["interruptResponse"] for content in agent._interrupt_state.context.get("responses", []))
    return {
        response["interruptId"].removeprefix(_PREFIX): response["response"]
        for response in responses
        if response["interruptId"].startswith(_PREFIX)
    }


def finished_calls(agent: Agent) -> list[str]:
    """The calls that had their results before one of Strands' own interrupts."""
    paused = agent._interrupt_state.pending_tool_execution
    return [result["toolUseId"] for result in paused.completed_tool_results] if paused else []


def ask(agent: Agent, questions: Sequence[Fields]) -> list[Interrupt]:
    """Registers these questions with Strands, in place of the hooks' earlier ones."""
    state = agent._interrupt_state
    asked = [
        Interrupt(
            _PREFIX + question["id"],
            question["name"],
            {key: value for key, value in question.items() if key not in ("id", "fingerprint")},
        )
        for question in questions
    ]
    others = {key: interrupt for key, interrupt in state.interrupts.items() if not key.startswith(_PREFIX)}
    state.interrupts = others | {interrupt.id: interrupt for interrupt in asked}
    return asked


def with_questions(interrupts: Sequence[Interrupt], asked: Sequence[Interrupt]) -> list[Interrupt]:
    return [*(interrupt for interrupt in interrupts if not interrupt.id.startswith(_PREFIX)), *asked]


def drop_paused_batch(agent: Agent) -> None:
    """For when the engine has given its calls their results. Strands would still run them."""
    if agent._interrupt_state.pending_tool_execution is not None:
        agent._interrupt_state.deactivate()
