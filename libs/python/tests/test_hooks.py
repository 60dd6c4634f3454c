"""What is particular to Python. The behaviour table, in test/system/python, covers what hooks can do."""

import asyncio
import contextlib
import copy
import dataclasses
import enum
import json
import re
import threading
import warnings
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, as_completed, wait
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hookbus import (
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    HookError,
    ModelTextEvent,
    SetupError,
    text_of,
)
from hookbus.testing import fire, fire_every_split, fire_stream

CALL = {"tool_use": {"name": "run_sql", "input": {"sql": "DROP TABLE users", "n": 1}}}
CHAT = [{"role": ("user", "assistant")[n % 2], "content": [{"text": f"message {n}"}]} for n in range(3)]


def provider(kind, event, *functions, **options):
    def register_hooks(registry):
        for function in functions:
            getattr(registry, f"add_{kind}")(event, function, **options)

    return SimpleNamespace(name="policy", register_hooks=register_hooks)


def guard(*functions, **options):
    return provider("guard", BeforeToolCallEvent, *functions, **options)


def callback(function, **options):
    return provider("callback", BeforeToolCallEvent, function, **options)


def test_the_examples_in_the_guide_run():
    guide = (Path(__file__).parents[3] / "docs/guides/python.md").read_text()
    hooks, tests, *others = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    names = {}
    exec(hooks + tests.replace("from hooks import provider", ""), names)
    for other in others:
        compile(other, "python.md", "exec")
    assert [run() for name, run in names.items() if name.startswith("test_")] == [None, None]


def test_a_failure_has_the_hooks_own_exception_as_its_cause():
    with pytest.raises(HookError, match="threw on BeforeToolCall: KeyError: 'query'") as raised:
        fire(guard(lambda event: event.tool_use["input"]["query"]), BeforeToolCallEvent, CALL)
    assert (raised.value.code, raised.value.service, type(raised.value.__cause__)) == ("threw", "policy", KeyError)


async def veto(event):
    event.cancel = "No"


async def forgets_await(event):
    veto(event)


def forgets_to_be_async(event):
    veto(event)


def forgets_await_with_warnings_off(event):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        veto(event)


def misjudge(event):
    event.cancel = "DROP" in event.tool_use["input"]["query"]


def judges_in_a_thread(event):
    thread = threading.Thread(target=misjudge, args=[event])
    thread.start()
    thread.join()


async def judges_in_a_task(event):
    async def judge():
        misjudge(event)

    await asyncio.wait([asyncio.create_task(judge())])


def judges_in_a_pool(event):
    with ThreadPoolExecutor() as pool:
        pool.submit(misjudge, event)


def maps_in_a_pool(event):
    with ThreadPoolExecutor() as pool:
        pool.map(lambda rule: rule(event), [misjudge])


def only_waits_for_a_pool(event):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(misjudge, event)
    wait([future], return_when=FIRST_EXCEPTION)


def leaves_a_pool_at_work(event):
    pool = ThreadPoolExecutor()
    pool.submit(partial(lambda event: event.signal.wait(1), event=event))
    pool.shutdown(wait=False)


async def judges_in_an_executor(event):
    judges_in_an_executor.kept = asyncio.get_running_loop().run_in_executor(None, misjudge, event)
    await asyncio.wait([judges_in_an_executor.kept])


async def leaves_an_executor_at_work(event):
    asyncio.get_running_loop().run_in_executor(None, lambda: event.signal.wait(1))


def generator(event):
    yield


def retry(times):
    return lambda function: lambda event: function(event)


class Answer(enum.Enum):
    DENY = 1


class Deny:
    pass


@dataclasses.dataclass(slots=True)
class Result:
    ok: bool


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (forgets_await, "coroutine 'veto' was never awaited"),
        (forgets_to_be_async, "coroutine 'veto' was never awaited"),
        (forgets_await_with_warnings_off, "coroutine 'veto' was never awaited"),
        (judges_in_a_thread, "a thread that had its event raised KeyError"),
        (judges_in_a_task, "a task that had its event raised KeyError"),
        (judges_in_a_pool, "an executor raised KeyError"),
        (maps_in_a_pool, "an executor raised KeyError"),
        (only_waits_for_a_pool, "an executor raised KeyError"),
        (leaves_a_pool_at_work, "an executor had not finished"),
        (judges_in_an_executor, "an executor raised KeyError"),
        (leaves_an_executor_at_work, "an executor had not finished"),
        (generator, "it is a generator"),
        (retry(veto), "Check its decorators"),
        (contextlib.contextmanager(generator), "Check its decorators"),
        (lambda e: (False, "No"), "To refuse, set event.cancel"),
        (lambda e: Answer.DENY, "To refuse, set event.cancel"),
        (lambda e: Deny(), "To refuse, set event.cancel"),
        (lambda e: Result(ok=False), "To refuse, set event.cancel"),
        (lambda e: PermissionError, "To refuse, set event.cancel"),
        (lambda e: setattr(e, "cancel", ("No",)), "cancel"),
        (lambda e: setattr(e, "cancel", 1), "cancel"),
        (lambda e: setattr(e, "cancle", True), 'no field "cancle"'),
        (lambda e: e.tool_use.get("tool_name"), r'Use tool_use\["name"\]'),
        (lambda e: e.tool_use.get("sql", ""), r'Use tool_use\["input"\]\["sql"\]'),
        (lambda e: "arguments" in e.tool_use, r'Use tool_use\["input"\]'),
        (lambda e: e.notes.update(n=Decimal(1)), "an instance of decimal.Decimal"),
        (lambda e: setattr(e, "cancel_tool", "No"), 'no field "cancel_tool". Use cancel'),
        (lambda e: getattr(e, "toolUse", None), 'no field "toolUse" in Python. Use tool_use'),
        (lambda e: getattr(e, "tool_name", None), r'in Python: tool_use\["name"\]'),
        (lambda e: getattr(e, "history", None), "history=True"),
        (lambda e: e.tool_use.get("args", {}), r'Use tool_use\["input"\]'),
        (lambda e: setattr(e, "cancel", re.search("D", "DROP")), "an instance of re.Match"),
        (lambda e: e.notes.update(id=2**63 + 1), "would lose digits"),
        (lambda e: e.notes.update({1: 2}), "a key of type int"),
        (lambda e: e.notes.update(n=float("nan")), "it holds nan"),
        (lambda e: setattr(e.context, "agent", "other"), "FrozenInstanceError"),
        (lambda e: ValueError("No"), "To refuse, set event.cancel"),
        (lambda e: exit(), "SystemExit"),
    ],
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_mistake_fails_the_hook(function, message):
    with pytest.raises(HookError, match=message):
        fire(callback(function), BeforeToolCallEvent, CALL)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (guard(print, tool=["x"]), 'no option "tool". Use any of name, priority, tools'),
        (guard(print, tools="run_sql"), "tools: .*expected array"),
        (guard(print, timeout_ms=-1), "in Python: timeout_ms"),
        (provider("guard", "BeforeToolCall", print), "has no event"),
        (SimpleNamespace(**vars(guard(print)), onFailure="continue"), "Use on_failure"),
        (SimpleNamespace(name="policy", register_hooks=lambda _: asyncio.sleep(0)), "is async"),
        (SimpleNamespace(register_hooks=guard(print).register_hooks), "name is missing"),
    ],
)
def test_a_wrong_set_up_is_refused(given, message):
    with pytest.raises(SetupError, match=message):
        fire(given, BeforeToolCallEvent, CALL)


@pytest.mark.parametrize("returned", [(None, None), Result(ok=True), threading.Event(), Mock(), 3])
def test_a_callback_may_return_what_is_no_verdict(returned):
    assert fire(callback(lambda e: returned), BeforeToolCallEvent, CALL).outcome == "passed"


def test_a_refusal_counts_if_its_task_was_not_awaited_but_makes_it_at_once():
    async def judge(event):
        asyncio.gather(veto(event))

    assert fire(guard(judge), BeforeToolCallEvent, CALL).event.cancel == "No"


def asks_the_pool(event):
    with ThreadPoolExecutor() as pool, contextlib.suppress(KeyError):
        pool.submit(misjudge, event).result()


def takes_the_first_answer(event):
    pool = ThreadPoolExecutor()
    any(pool.map(lambda seconds: not event.signal.wait(seconds), [0, 1]))
    pool.shutdown(wait=False)


def has_background_work(event):
    with ThreadPoolExecutor() as pool:
        pool.submit(int, "no number")
        pool.submit(repr, event)


async def awaits_the_executor(event):
    with contextlib.suppress(KeyError):
        await asyncio.to_thread(misjudge, event)


async def gives_the_executor_up(event):
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(asyncio.to_thread(lambda: event.signal.wait(1)), 0.01)


@pytest.mark.parametrize(
    "judge", [asks_the_pool, takes_the_first_answer, has_background_work, awaits_the_executor, gives_the_executor_up]
)
def test_a_guard_may_use_an_executor(judge):
    assert fire(guard(judge), BeforeToolCallEvent, CALL).outcome == "passed"


@pytest.mark.parametrize("on_failure", ["abort", "continue"])
def test_a_guard_that_refuses_need_not_wait_for_its_other_checks(on_failure):
    decided = threading.Event()

    def judge(event):
        checks = [lambda event: "No", lambda event: decided.wait()]
        event.cancel = next(as_completed(pool.submit(check, event) for check in checks)).result()

    with ThreadPoolExecutor() as pool:
        try:
            assert fire(guard(judge, on_failure=on_failure), BeforeToolCallEvent, CALL).event.cancel == "No"
        finally:
            decided.set()


def test_an_observer_may_leave_work_in_an_executor():
    observer = provider("observer", BeforeToolCallEvent, leaves_a_pool_at_work)
    assert fire(observer, BeforeToolCallEvent, CALL).outcome == "passed"


def test_only_a_guard_attaches_evidence():
    def score(event):
        event.evidence = {"score": 0.9}

    assert fire(guard(score), BeforeToolCallEvent, CALL).decisions[0]["evidence"] == {"score": 0.9}
    with pytest.raises(HookError, match="evidence"):
        fire(callback(score), BeforeToolCallEvent, CALL)


def test_values_cross_without_loss():
    values = {"half": "\ud83d", "lines": "\u2028\r\n\0", "$bytes": b"\xff", "big": 10**21, "long": "é" * 200_000}
    written = callback(lambda e: e.tool_use["input"].update(seen=dict(e.tool_use["input"]), pair=(1, 2)))
    result = fire(written, BeforeToolCallEvent, {"tool_use": {"name": "run_sql", "input": values}})
    assert result.event.tool_use["input"] == {**values, "seen": values, "pair": [1, 2]}


def test_a_change_from_1_to_true_is_a_change():
    result = fire(callback(lambda e: e.tool_use["input"].update(n=True)), BeforeToolCallEvent, CALL)
    assert result.event.tool_use["input"]["n"] is True


def test_plain_functions_that_wait_hold_up_no_other():
    all_started = threading.Barrier(20, timeout=4)

    def wait(event):
        all_started.wait()

    assert fire(guard(*[wait] * 20), BeforeToolCallEvent, CALL).outcome == "passed"


@pytest.mark.parametrize(
    "last_of",
    [
        lambda m: m[-1],
        lambda m: m[1:][-1],
        lambda m: [*m][-1],
        lambda m: next(reversed(m)),
        lambda m: m.copy()[-1],
        lambda m: copy.copy(m)[-1],
        lambda m: m.__radd__([])[-1],
        lambda m: (m * 2)[-1],
        lambda m: sorted(m, key=text_of)[-1],
        lambda m: m.append(m.pop()) or m[-1],
    ],
)
def test_an_edit_counts_however_the_message_was_reached(last_of):
    def edit(event):
        last_of(event.messages)["content"][0]["text"] = "edited"

    result = fire(provider("callback", BeforeModelCallEvent, edit), BeforeModelCallEvent, {"messages": CHAT})
    assert [text_of(message) for message in result.event.messages] == ["message 0", "message 1", "edited"]


def test_messages_are_an_ordinary_list_and_reading_them_changes_nothing():
    def read(event):
        assert json.loads(json.dumps(event.messages)) == copy.deepcopy(event.messages) == event.messages == CHAT

    result = fire(provider("guard", BeforeInvocationEvent, read), BeforeInvocationEvent, {"messages": CHAT})
    assert result.outcome == "passed"


@pytest.mark.parametrize("two", [2, 4 / 2])
def test_hold_counts_characters_as_python_does(two):
    def hold_two(event):
        event.hold = two

    result = fire_stream(provider("guard", ModelTextEvent, hold_two, split="any"), ["ab😀😀", ""])
    assert result.released == ["ab", "😀😀"]


def test_every_split_finds_a_hook_that_a_split_word_passes():
    def redact(event):
        event.text = event.text.replace("secret", "…")

    assert fire_every_split(provider("callback", ModelTextEvent, redact), "A secret.").text == "A …."
    with pytest.raises(AssertionError, match="depends on how the text is split"):
        fire_every_split(provider("callback", ModelTextEvent, redact, split="any"), "A secret.")
