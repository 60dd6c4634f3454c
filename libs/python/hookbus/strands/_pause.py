"""The hooks' questions as Strands interrupts."""

from collections.abc import Sequence

from strands import Agent
from strands.interrupt import Interrupt

from ._content import Fields

_PREFIX = "hookbus:"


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
