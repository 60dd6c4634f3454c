"""Twins of the rows in failures.ts, guards.ts, misuse.ts and pairing.ts."""

import asyncio
import contextlib
import json
import time

from support import (
    args,
    asks,
    callback,
    cancel,
    fail,
    guard,
    hang,
    idle,
    later,
    present,
    row,
    says,
    service,
    sets,
    steps,
    user,
    when,
)

from hookbus import (
    ALL_EVENTS,
    AfterInvocationEvent,
    AfterModelCallEvent,
    AfterToolCallEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    BeforeToolsEvent,
    MessageAddedEvent,
)


def throw_given(event):
    raise BaseException(event.context.attributes.get("thrown"))


def on_abort(then, first=idle):
    async def run(event):
        try:
            await steps(first, hang)(event)
        except asyncio.CancelledError:
            assert event.signal.is_set()
            await then(event)

    return run


def in_background(work):
    async def run(event):
        later(work(event))

    return run


def swallow(run):
    def swallowing(event):
        with contextlib.suppress(Exception):
            run(event)

    return swallowing


def write_late(p):
    async def run(event):
        given = event.tool_use["input"] = {"list": [1]}
        edits = [lambda _: given["list"].append(2), lambda e: args(e).update(late=True), cancel("late")]
        later(steps(lambda _: p.until("b started"), *edits, says(p, "wrote"))(event))

    return run


def overlap(p):
    async def run(event):
        if args(event)["n"] == 2:
            await p.note("second judged")
        else:
            await p.until("second judged")
            event.cancel = "No"

    return run


class Date:
    pass


for one in ALL_EVENTS:
    row(
        f"a throw on {one.type} fails closed, and the next invocation works",
        lambda p, one=one: [callback("flaky", one, when(lambda e: e.context.attributes.get("fail"), fail))],
    )
row("a hook may throw any value", lambda p: [callback("a", BeforeInvocationEvent, throw_given)])
row(
    "a failure on MessageAdded withdraws tool results, and stand-ins say that the tools ran",
    lambda p: [callback("store", MessageAddedEvent, when(lambda e: "toolResult" in e.message["content"][0], fail))],
)
row(
    "a guard that hangs times out, and the tool does not run",
    lambda p: [guard("stuck", BeforeToolCallEvent, hang, timeout_ms=50)],
)
row(
    "a guard without a worker is unavailable, and the error says how to take it out",
    lambda p: [guard("gone", BeforeToolCallEvent, idle)],
)
row(
    "a timeout aborts the hook's signal, and what it writes afterwards is ignored",
    lambda p: [
        callback(
            "a",
            BeforeToolCallEvent,
            on_abort(steps(lambda e: args(e).update(n="late"), cancel("late"), says(p, "wrote"))),
            timeout_ms=1000,
            on_failure="continue",
        ),
        callback("b", BeforeToolCallEvent, lambda _: p.until("wrote")),
    ],
)
row(
    "a hook that blocks its thread past the deadline has timed out",
    lambda p: [guard("busy", BeforeInvocationEvent, lambda _: time.sleep(0.06), timeout_ms=20)],
)
row(
    "an abort reaches the running hook's signal, and spares the later hooks",
    lambda p: [
        callback("a", BeforeModelCallEvent, on_abort(says(p, "aborted"), says(p, "started")), timeout_ms=600_000),
        callback("b", BeforeModelCallEvent, says(p, "b ran")),
    ],
)
row(
    "under onFailure continue the loop goes on, with none of the writes of the hook that failed",
    lambda p: [
        callback(
            "a",
            BeforeToolCallEvent,
            steps(
                lambda e: args(e).update(n=2),
                sets(selected_tool="other"),
                lambda e: e.notes.update(a=True),
                lambda e: e.invocation_state.update(a=True),
                fail,
            ),
            on_failure="continue",
        ),
        callback("b", BeforeToolCallEvent, sets(cancel="No", selected_tool="not a name"), on_failure="continue"),
        callback(
            "c",
            BeforeToolCallEvent,
            lambda e: p.note(present(notes=e.notes, invocationState=e.invocation_state, cancel=e.cancel)),
        ),
        guard("d", BeforeToolCallEvent, steps(cancel(), fail), on_failure="continue"),
    ],
)
row(
    "a failure on a Before event spares the later hooks, and beats an earlier cancel",
    lambda p: [
        callback("a", BeforeInvocationEvent, cancel()),
        callback("b", BeforeInvocationEvent, fail),
        callback("c", BeforeInvocationEvent, says(p, "c ran")),
    ],
)
row(
    "a failing After callback neither stops the others nor hides the model's error",
    lambda p: [
        callback("a", AfterModelCallEvent, lambda e: p.note(e.error["message"])),
        callback("b", AfterModelCallEvent, fail),
        callback("c", AfterInvocationEvent, lambda e: p.note(e.error["message"])),
        callback("d", AfterInvocationEvent, fail),
    ],
)
row(
    "a failing After callback does not hide the failure of a Before hook",
    lambda p: [callback("first", BeforeToolCallEvent, fail), callback("second", AfterToolCallEvent, fail)],
)
for one in (AfterModelCallEvent, AfterToolCallEvent):
    row(
        f"endless retries on {one.type} end at the limit, naming the hook",
        lambda p, one=one: [callback("stubborn", one, sets(retry=True))],
    )

for verdict in (False, True, 0, "Not allowed", {"blocked": True}):
    shown = json.dumps(verdict, separators=(",", ":"))
    row(
        f"a guard that returns {shown}, and sets no cancel, fails",
        lambda p, verdict=verdict: [guard("a", BeforeToolCallEvent, lambda _: verdict)],
    )
row(
    "a callback that returns false, and sets no cancel, fails",
    lambda p: [callback("a", BeforeToolCallEvent, lambda _: False)],
)
row(
    "a callback that returns block, and sets no cancel, fails",
    lambda p: [callback("a", BeforeToolCallEvent, lambda _: "block")],
)
row(
    "a guard that has set cancel after a forgotten await fails from then on",
    lambda p: [
        guard(
            "a", BeforeToolCallEvent, in_background(steps(lambda _: p.until("first ended"), cancel(), says(p, "wrote")))
        )
    ],
)
for one in (
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    AfterModelCallEvent,
    BeforeToolsEvent,
    BeforeToolCallEvent,
    AfterToolCallEvent,
):
    row(f"a callback's cancel stops {one.type}", lambda p, one=one: [callback("policy", one, cancel())])
    row(f"a guard's cancel stops {one.type}", lambda p, one=one: [guard("policy", one, cancel())])
row(
    "a guard judges the value that the last callback left, whatever its priority",
    lambda p: [
        guard(
            "paths",
            BeforeToolCallEvent,
            when(lambda e: args(e)["path"] != "public", cancel(lambda e: f"Not {args(e)['path']}")),
            priority=-100,
        ),
        callback(
            "rewrite", BeforeToolCallEvent, steps(lambda e: args(e).update(path="private"), cancel(False)), priority=100
        ),
    ],
)
row(
    "nothing starts while a slow input guard makes up its mind",
    lambda p: [
        guard("quick", BeforeInvocationEvent, says(p, "quick passed")),
        guard(
            "slow",
            BeforeInvocationEvent,
            steps(lambda _: p.until("quick passed"), says(p, "still thinking"), lambda _: asyncio.sleep(0), cancel()),
        ),
    ],
)
row(
    "guards run at once, the first in chain order speaks, and none lifts a veto",
    lambda p: [
        guard("a", BeforeInvocationEvent, steps(lambda _: p.until("b refused"), cancel("a says no"))),
        guard("b", BeforeInvocationEvent, steps(cancel("b says no"), says(p, "b refused"))),
        guard("c", BeforeInvocationEvent, cancel(False)),
    ],
)
row(
    "on an After event the first guard is the last registered",
    lambda p: [guard("a", AfterModelCallEvent, cancel("a")), guard("b", AfterModelCallEvent, cancel("b"))],
)
row(
    "guards are skipped when the callbacks left the event cancelled",
    lambda p: [callback("a", BeforeInvocationEvent, cancel()), guard("b", BeforeInvocationEvent, fail)],
)
row(
    "a guard's failure beats another's cancel",
    lambda p: [guard("a", BeforeInvocationEvent, cancel()), guard("b", BeforeInvocationEvent, fail)],
)
row(
    "a guard's cancel beats another's interrupt",
    lambda p: [guard("a", BeforeToolCallEvent, asks("ask")), guard("b", BeforeToolCallEvent, cancel())],
)
row(
    "a veto stops one call of a batch, and the other call's guard may overlap it",
    lambda p: [guard("policy", BeforeToolCallEvent, overlap(p))],
)

for what, one, run in [
    ("writing a read-only field", BeforeModelCallEvent, sets(model_id="x")),
    ("writing a read-only field and catching the throw", BeforeToolCallEvent, swallow(sets(requested_tool="other"))),
    ("deleting a read-only field", AfterToolCallEvent, lambda e: delattr(e, "attempt")),
    (
        "editing a read-only message in place",
        MessageAddedEvent,
        lambda e: e.message["content"][0].update(text="edited"),
    ),
    ("editing the context", BeforeToolCallEvent, lambda e: e.context.attributes.update(role="admin")),
    ("changing a call's name", BeforeToolCallEvent, lambda e: e.tool_use.update(name="other")),
    ("changing a call's id", BeforeToolCallEvent, lambda e: e.tool_use.update(toolUseId="x")),
    ("changing a result's toolUseId", AfterToolCallEvent, lambda e: e.result.update(toolUseId="x")),
    ("removing a result", AfterToolCallEvent, sets(result=None)),
    ("writing a mistyped field", BeforeToolCallEvent, sets(cancelTool="No")),
    ("writing a mistyped field and catching the throw", BeforeModelCallEvent, swallow(sets(systemprompt="x"))),
    ("reading a mistyped field", BeforeToolCallEvent, lambda e: e.tool_name),
    ("cancelling an event that has no cancel", AfterInvocationEvent, cancel(True)),
    ("returning a cancel", BeforeToolCallEvent, lambda _: {"cancel": "No"}),
    ("a value of the wrong type", BeforeToolCallEvent, cancel(1)),
    ("a value that is not JSON", BeforeToolCallEvent, lambda e: e.notes.update(at=Date())),
    ("a value that contains itself", BeforeToolCallEvent, lambda e: e.notes.update(me=e.notes)),
    ("a malformed message", BeforeModelCallEvent, lambda e: e.messages[0].update(content="hi")),
    ("leaving a tool result without its call", BeforeModelCallEvent, lambda e: e.messages.__delitem__(slice(1, 2))),
    ("leaving a tool call without its result", BeforeModelCallEvent, lambda e: e.messages.__delitem__(slice(2, 3))),
    ("a reply in the user's role", AfterModelCallEvent, lambda e: e.stop_response.update(message=user("x"))),
    ("reading history without asking for it", MessageAddedEvent, lambda e: e.history),
    ("interrupting a model call", BeforeModelCallEvent, swallow(asks("ask"))),
]:
    row(f"{what} is the hook's failure", lambda p, one=one, run=run: [callback("a", one, run)])
row(
    "a guard's edit in place is its failure", lambda p: [guard("a", BeforeToolCallEvent, lambda e: args(e).update(n=2))]
)
row("a guard's note is its failure", lambda p: [guard("a", AfterToolCallEvent, swallow(sets(notes={"n": 1})))])
row(
    "writes that come after the hook has returned are ignored",
    lambda p: [
        callback("a", BeforeToolCallEvent, write_late(p)),
        callback("b", BeforeToolCallEvent, steps(says(p, "b started"), lambda _: p.until("wrote"))),
    ],
)


def left_out(name, first):
    def providers(p):
        pair = service(
            "pair",
            *[
                ("callback", one, says(p, one.type))
                for one in (BeforeInvocationEvent, BeforeToolCallEvent, AfterToolCallEvent, AfterInvocationEvent)
            ],
        )
        return [first(p), pair, callback("watch", AfterInvocationEvent, says(p, "ended"), priority=-1)]

    row(f"a service gets no After event whose Before never reached it, {name}", providers)


def paired(name, others=lambda p: []):
    def providers(p):
        def mark(event):
            return p.note(present(type=event.type, stepId=event.step_id, outcome=getattr(event, "outcome", None)))

        hooks = [("callback", one, mark) for one in ALL_EVENTS if one is not MessageAddedEvent]
        return [service("recorder", *hooks, priority=-1, hold_stream=False), *others(p)]

    row(f"each step is closed {name}", providers)


left_out(
    "after an abort in BeforeInvocation",
    lambda p: callback("a", BeforeInvocationEvent, steps(says(p, "judging"), hang)),
)
left_out(
    "after an abort in BeforeToolCall", lambda p: callback("a", BeforeToolCallEvent, steps(says(p, "judging"), hang))
)
left_out("after a callback's question", lambda p: callback("a", BeforeToolCallEvent, asks("ask")))
paired("in a run with a tool that fails")
paired("after a cancelled invocation", lambda p: [guard("a", BeforeInvocationEvent, cancel(True))])
paired("after a cancelled model call", lambda p: [guard("a", BeforeModelCallEvent, cancel(True))])
paired("after a model's error")
paired("after a failure before the model call", lambda p: [callback("a", BeforeModelCallEvent, fail)])
paired("after a failure before the batch", lambda p: [guard("a", BeforeToolsEvent, fail)])
paired(
    "after a throw in the middle of judging a batch",
    lambda p: [callback("a", BeforeToolCallEvent, when(lambda e: args(e)["n"] == 2, fail))],
)
paired(
    "after a throw on one call's result while another tool is at work",
    lambda p: [callback("a", AfterToolCallEvent, steps(says(p, "release tool"), fail), tools=["echo"])],
)
paired(
    "for each attempt of a retried call",
    lambda p: [callback("a", AfterToolCallEvent, sets(retry=lambda e: e.attempt == 1))],
)
paired("at a pause", lambda p: [guard("a", BeforeToolCallEvent, when(lambda e: args(e)["n"] == 2, asks("ask")))])
paired("after an abort during a guard", lambda p: [guard("a", BeforeToolCallEvent, steps(says(p, "judging"), hang))])
paired("after an abort during a tool")
paired("by the time an abandoned stream lets go")
