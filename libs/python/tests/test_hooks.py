"""What is particular to Python. The behaviour table, in test/system/python, covers what hooks can do."""

import asyncio
import copy
import json
import re
import threading
from pathlib import Path
from types import SimpleNamespace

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


def generator(event):
    yield


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (forgets_await, "coroutine 'veto' was never awaited"),
        (forgets_to_be_async, "coroutine 'veto' was never awaited"),
        (generator, "it is a generator"),
        (lambda e: setattr(e, "cancel_tool", "No"), 'no field "cancel_tool". Use cancel'),
        (lambda e: getattr(e, "toolUse", None), 'no field "toolUse" in Python. Use tool_use'),
        (lambda e: getattr(e, "tool_name", None), r'in Python: tool_use\["name"\]'),
        (lambda e: getattr(e, "history", None), "history=True"),
        (lambda e: e.tool_use.get("args", {}), r'Use tool_use\["input"\]'),
        (lambda e: setattr(e, "cancel", re.search("D", "DROP")), "an instance of Match"),
        (lambda e: e.notes.update(id=2**63 + 1), "would lose digits"),
        (lambda e: e.notes.update({1: 2}), "a key of type int"),
        (lambda e: e.notes.update(n=float("nan")), "it holds nan"),
        (lambda e: setattr(e.context, "agent", "other"), "FrozenInstanceError"),
        (lambda e: ValueError("No"), "To refuse, set event.cancel"),
        (lambda e: exit(), "SystemExit"),
    ],
)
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


def test_hold_counts_characters_as_python_does():
    def hold_two(event):
        event.hold = 2

    result = fire_stream(provider("guard", ModelTextEvent, hold_two, split="any"), ["ab😀😀", ""])
    assert result.released == ["ab", "😀😀"]


def test_every_split_finds_a_hook_that_a_split_word_passes():
    def redact(event):
        event.text = event.text.replace("secret", "…")

    assert fire_every_split(provider("callback", ModelTextEvent, redact), "A secret.").text == "A …."
    with pytest.raises(AssertionError, match="depends on how the text is split"):
        fire_every_split(provider("callback", ModelTextEvent, redact, split="any"), "A secret.")
