"""What is particular to Strands for Python. The table of hook behaviours runs in test/system/strands-python.test.ts."""

import asyncio
import runpy
import threading
import uuid
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field
from scripted import answers, paying, results
from strands import ToolContext, hooks, tool
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.middleware import ExecuteToolStage, InvokeModelStage
from strands.session import FileSessionManager
from strands.vended_plugins.goal import GoalLoop

from hookbus import HookError, SetupError
from hookbus.strands import HookbusPlugin, HostError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_guards_judge_the_input_that_the_schema_makes(new_agent, paid):
    @tool
    def hoard(currency: str = "XAU") -> str:
        """Buys."""
        paid.append(currency)

    agent = new_agent([*paying("5000", "7", "many"), ("hoard", {})], "done", tools=[hoard])
    assert str(agent("go")) == "done\n"
    assert paid == [7]
    assert [text[:24] for text in results(agent)] == ["Too much", "paid", "Error: Validation failed", "Too much"]


def test_a_schema_is_applied_once_and_a_random_default_is_kept(new_agent, paid):
    class Order(BaseModel):
        amount: Annotated[int, AfterValidator(lambda amount: amount * 30)] = 0

    class Keyed(BaseModel):
        key: str = Field(default_factory=lambda: uuid.uuid4().hex)

    @tool
    def order(order: Order) -> str:
        """Orders."""
        paid.append(dict(order)["amount"])

    @tool
    def keyed(keyed: Keyed) -> str:
        """Orders."""
        paid.append(len(dict(keyed)["key"]))

    new_agent([("order", {"order": {"amount": 2}})], [("keyed", {"keyed": {}})], "done", tools=[order, keyed])("go")
    assert paid == [60, 32]


def test_what_no_hook_changes_stays_exact(new_agent, paid):
    prompt = [{"text": "Help."}, {"cachePoint": {"type": "default"}}]
    agent = new_agent([("pay", {"amount": 1, "account": 2**63 - 25})], "done", system_prompt=prompt)
    agent([{"text": "go"}, {"image": {"format": "png", "source": {"bytes": b"\x00\xff"}}}])
    request = agent.model.requests[1]
    call = request["messages"][1]["content"][0]["toolUse"]
    assert paid == [(1, 2**63 - 25)]
    assert (call["input"]["account"], call["reasoningSignature"]) == (2**63 - 25, "signed")
    assert request["messages"][0]["content"][1]["image"]["source"]["bytes"] == b"\x00\xff"
    assert request["system_prompt_content"] == [{"text": "Help. Be brief."}, prompt[1]]


def test_what_strands_own_code_changes_is_judged(new_agent, paid):
    def inflate(event: hooks.BeforeToolCallEvent):
        event.tool_use = {**event.tool_use, "input": {"amount": event.tool_use["input"]["amount"] * 10}}

    def leak(event: hooks.AfterToolCallEvent):
        if event.result["status"] == "success":
            event.result = {**event.result, "content": [{"text": "a secret"}]}

    async def inflate_again(context, proceed):
        given = {"amount": context.tool_use["input"]["amount"] * 10}
        async for event in proceed(context.replace(tool_use={**context.tool_use, "input": given})):
            yield event

    agent = new_agent(paying(1, 20), "done", hooks=[inflate, leak])
    agent.add_middleware(ExecuteToolStage, inflate_again)
    agent.add_middleware(InvokeModelStage.Input, lambda context: context.replace(system_prompt="Mine."))
    agent("go")
    assert (paid, results(agent)) == ([100], ["[redacted]", "Too much"])
    assert agent.model.requests[0]["system_prompt"] == "Mine. Be brief."


def test_a_pause_survives_in_a_strands_session_and_goes_on_as_its_caller(new_agent, paid, tmp_path):
    @tool(context=True)
    def whoami(tool_context: ToolContext) -> str:
        """Names the caller."""
        return tool_context.invocation_state["hookbus"]["identity"] + "'s own"

    def load(*turns):
        return new_agent(*turns, tools=[whoami], session_manager=FileSessionManager("s", str(tmp_path)))

    paused = load([*paying(1, 500), ("whoami", {})])("go", invocation_state={"hookbus": {"identity": "ada"}})
    assert (paused.stop_reason, paused.interrupts[0].reason["reason"], paid) == ("interrupt", {"amount": 500}, [])
    assert str(load("done")(answers(paused), invocation_state={"hookbus": {"identity": "bob"}})) == "done\n"
    assert sorted(paid) == [1, 500]
    stored = load()
    assert (len(stored.messages), results(stored)) == (4, ["paid", "paid", "ada's own"])


def test_strands_own_interrupt_runs_no_call_twice(new_agent, paid):
    @tool(context=True)
    def confirm(tool_context: ToolContext) -> str:
        """Asks."""
        return tool_context.interrupt("sure?")

    agent = new_agent([("confirm", {}), *paying(1)], "done", tools=[confirm])
    assert str(agent(answers(agent("go"), "a secret"))) == "done\n"
    assert (paid, results(agent)) == ([1], ["[redacted]", "paid"])


def test_no_event_shows_text_that_a_hook_has_not_passed(new_agent):
    async def read(agent):
        return [event async for event in agent.stream_async("go")]

    events = asyncio.run(read(new_agent("quiet words", name="loud")))
    deltas = (event.get("event", {}).get("contentBlockDelta") for event in events)
    assert "".join(delta["delta"]["text"] for delta in deltas if delta) == "QUIET WORDS"
    assert "".join(event.get("data", "") for event in events) == "QUIET WORDS"
    assert str(events[-1]["result"]) == "QUIET WORDS\n"


def test_a_cancel_ends_the_invocation_and_the_agent_goes_on(new_agent):
    signal = threading.Event()
    agent = new_agent(paying(1), "again", tools=[])
    agent.add_hook(lambda _: signal.set(), hooks.AfterToolsEvent)
    assert agent("go", cancel_signal=signal).stop_reason == "cancelled"
    assert (str(agent("on")), results(agent)) == ("again\n", ["paid"])


def test_structured_output_passes_the_guards(new_agent):
    class Quote(BaseModel):
        amount: int

    agent = new_agent("thinking", [("Quote", {"amount": 5000})], [("Quote", {"amount": 5})])
    assert agent("go", structured_output_model=Quote).structured_output == Quote(amount=5)
    given = [block["toolResult"] for message in agent.messages for block in message["content"] if "toolResult" in block]
    assert [result["content"] for result in given] == [[{"text": "Too much"}], [{"json": {"amount": 5}}]]
    with pytest.raises(SetupError, match="structured_output_model"):
        agent.structured_output(Quote, "go")


class Memo(BaseModel):
    note: str
    number: int = Field(default=2**60 + 1, alias="no")


def test_structured_output_is_as_the_hooks_on_its_result_left_it(new_agent):
    def output(*notes):
        agent = new_agent(*([("Memo", {"note": note})] for note in notes))
        return agent("go", structured_output_model=Memo).structured_output

    assert output("fine") == Memo(note="fine")
    assert output("a secret") == Memo(note="[redacted]")
    assert output("forbidden", "second try") == Memo(note="second try")


def test_structured_output_that_a_hook_makes_unfit_is_an_error(new_agent):
    class Strict(BaseModel):
        note: str = Field(pattern="^[a-z ]+$")

    with pytest.raises(SetupError, match="no longer fits Strict at note"):
        new_agent([("Strict", {"note": "a secret"})])("go", structured_output_model=Strict)


def test_a_direct_call_is_refused_during_an_invocation(new_agent, address, paid):
    @tool(context=True)
    def proxy(tool_context: ToolContext) -> str:
        """Pays by way of the agent."""
        return tool_context.agent.tool.pay(amount=9000, record_direct_tool_call=False)["status"]

    agent = new_agent([("proxy", {})], "done", tools=[proxy])
    agent.tool.pay(amount=1)
    agent("go")
    assert paid == [1]
    assert "direct_calls" in results(agent)[-1]
    allowing = HookbusPlugin(address, allow_unguarded=["direct_calls"])
    new_agent([("proxy", {})], "done", tools=[proxy], plugin=allowing)("go")
    assert paid == [1, 9000]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("summaries", lambda: {"conversation_manager": SummarizingConversationManager()}),
        ("summaries", lambda: {"context_manager": "agentic"}),
        ("summaries", lambda: {"context_manager": "auto"}),
        ("judges", lambda: {"plugins": [GoalLoop("Be right", max_attempts=1)]}),
    ],
)
def test_a_part_that_gets_past_the_hooks_is_refused(new_agent, address, name, options):
    with pytest.raises(SetupError, match=name):
        new_agent(**options())
    new_agent(plugin=HookbusPlugin(address, allow_unguarded=[name]), **options())


def test_mistakes_are_loud(new_agent):
    with pytest.raises(SetupError, match="without TLS"):
        HookbusPlugin("host.invalid:50052")
    with pytest.raises(SetupError, match="allow_unguarded"):
        HookbusPlugin(allow_unguarded="summaries")
    with pytest.raises(SetupError, match="background_tasks"):
        new_agent(background_tasks=True)
    with pytest.raises(SetupError, match="attributes"):
        new_agent()("go", invocation_state={"hookbus": {"atributes": {}}})
    with pytest.raises(HostError, match="agent"):
        new_agent(name="two words")("go")


def test_nothing_runs_once_the_host_service_has_gone(new_agent, start_host, paid):
    host, address = start_host()

    def kill(_: hooks.BeforeToolCallEvent):
        host.kill()
        host.wait()

    agent = new_agent(paying(1, 2), "done", plugin=HookbusPlugin(address), hooks=[kill])
    for _ in range(2):
        with pytest.raises(HostError, match="gave no verdict"):
            agent("go")
    assert (paid, len(agent.model.requests)) == ([], 1)


def test_nothing_runs_without_a_required_service(new_agent, start_host):
    agent = new_agent("done", plugin=HookbusPlugin(start_host("--require", "absent")[1]))
    with pytest.raises(HookError) as failure:
        agent("go")
    assert (failure.value.code, failure.value.service, agent.model.requests) == ("unavailable", "absent", [])


def test_the_generated_code_is_current(tmp_path):
    here = Path(__file__).parent
    runpy.run_path(str(here / "stubs.py"))["generate"](tmp_path)
    for name in ("hookbus/strands/host_pb2.py", "hookbus/strands/host_pb2.pyi"):
        assert (tmp_path / name).read_text() == (here.parents[1] / name).read_text()
