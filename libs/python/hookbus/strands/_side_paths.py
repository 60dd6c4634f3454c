"""The parts of Strands that reach a model or a tool outside the stages in which hooks run.

A plugin can't step into them, so an agent that has one is refused. Most can be told only by private fields.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from strands import Agent
from strands.models import Model
from strands.types.agent import ConcurrentInvocationMode

from hookbus import SetupError

PLUGIN_NAME = "hookbus"


@dataclass(frozen=True)
class _SidePath:
    what: str
    instead: str
    matches: Callable[[object], bool]


def _is_a(part: object, *names: str) -> bool:
    return any(kind.__name__ in names and kind.__module__.startswith("strands.") for kind in type(part).__mro__)


def _is_made_by(part: object, *factories: str) -> bool:
    """True of a function or a tool that one of Strands' factories returns, and of an object whose class is in one."""
    made = part if hasattr(part, "__qualname__") else type(part)
    return str(getattr(made, "__qualname__", "")).startswith(factories) and made.__module__.startswith("strands.")


def _starts_unguarded_agent(part: object) -> bool:
    if _is_a(part, "_AgentAsTool"):
        agent = vars(part)["_agent"]
        return not isinstance(agent, Agent) or PLUGIN_NAME not in agent._plugin_registry._plugins
    # The first three give their agents the parent's own tools, but none of its plugins.
    return _is_a(part, "_SubagentTool") or _is_made_by(
        part, "make_swarm.", "make_graph.", "make_web_fetch.<locals>.web_fetch_tool_agentic"
    )


def _counts_natively(part: object) -> bool:
    config = getattr(part, "config", None) if isinstance(part, Model) else None
    return isinstance(config, Mapping) and config.get("use_native_token_count") is True


_MODEL_PATHS = {
    "summaries": _SidePath(
        "Strands' own summariser",
        "Use a conversation manager and a context manager that don't summarise",
        lambda part: (
            _is_a(part, "SummarizingConversationManager", "SummarizeStrategy")
            or (_is_a(part, "DecoratedFunctionTool") and _is_made_by(part, "summarize_context"))
        ),
    ),
    "memory": _SidePath(
        "the ModelExtractor of Strands' memory",
        "Turn the store's extraction off, or give it an extractor that calls no model",
        lambda part: _is_a(part, "ModelExtractor") or _is_made_by(part, "_create_key_aware_extractor"),
    ),
    "routing": _SidePath(
        "the ClassifierStrategy of Strands' ModelRouter",
        "Use a routing strategy that calls no model",
        lambda part: _is_a(part, "ClassifierStrategy"),
    ),
    "judges": _SidePath(
        "a model that judges for a GoalLoop, an LLMSteeringHandler, a decision or the classifier of HumanInTheLoop",
        "Give the GoalLoop a function as its goal, and move steering and approvals into hookbus hooks",
        lambda part: (
            _is_a(part, "LLMSteeringHandler", "DecisionModel")
            or (_is_a(part, "GoalLoop") and vars(part)["_goal"] is not None)
            or _is_made_by(part, "_create_llm_risk_classifier", "_create_decision_model_risk_classifier")
        ),
    ),
    "sub_agents": _SidePath(
        "a tool that runs an agent without the plugin (as Strands' subagent, swarm, graph and web_fetch tools do)",
        'Give each agent in tools a HookbusPlugin of its own, and make web_fetch with mode="markdown"',
        _starts_unguarded_agent,
    ),
    "token_counts": _SidePath(
        "the model's use_native_token_count",
        "Turn it off, so that Strands estimates tokens in this process",
        _counts_natively,
    ),
    "stateful_models": _SidePath(
        "the history that a stateful model's provider keeps",
        "Turn stateful off",
        lambda part: isinstance(part, Model) and bool(part.stateful),
    ),
}

NAMES = (*_MODEL_PATHS, "direct_calls", "structured_output", "own_replies", "own_results")


def refusal(name: str, what: str, instead: str) -> SetupError:
    return SetupError(
        f"{what} past every hook. {instead}. "
        f'To accept that no hook sees that, pass allow_unguarded=["{name}"] to HookbusPlugin.'
    )


def refuse_side_paths(agent: Agent, allowed: Collection[str]) -> None:
    if agent._background_tasks is not None:
        raise SetupError(
            "This agent has background_tasks, whose tools run after their invocation and its hooks have ended. "
            "Turn them off."
        )
    if agent.concurrent_invocation_mode != ConcurrentInvocationMode.THROW:
        raise SetupError(
            "This agent's concurrent_invocation_mode lets invocations overlap, so hooks could take one caller for "
            "another. Leave it out, and give each conversation an agent of its own."
        )
    refuse_parts(_parts_of(agent), allowed)


def refuse_parts(found: Iterable[object], allowed: Collection[str]) -> None:
    parts = list(found)
    for name, path in _MODEL_PATHS.items():
        if name not in allowed and any(map(path.matches, parts)):
            raise refusal(name, f"This agent uses {path.what}, which sends the conversation to a model", path.instead)


def tools_of(agent: Agent) -> list[object]:
    return [*agent.tool_registry.registry.values(), *agent.tool_registry.dynamic_tools.values()]


def _parts_of(agent: Agent) -> Iterator[object]:
    """All that Strands' own objects hold, from the agent's managers, plugins and interventions down."""
    yield from tools_of(agent)
    waiting: list[object] = [
        agent.model,
        agent.conversation_manager,
        agent._plugin_registry._plugins,
        agent._intervention_registry._handlers,
    ]
    seen = set()
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, Agent | str | bytes | int | float | None):
            continue
        seen.add(id(part))
        yield part
        if isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list | tuple):
            waiting += part
        elif isinstance(part, Model) or _is_a(part, "ClassifierStrategy"):
            # The strategy holds a decision model, which allowing "routing" must allow too.
            continue
        elif any(kind.__module__.startswith("strands.") for kind in type(part).__mro__):
            waiting += getattr(part, "__dict__", {}).values()
