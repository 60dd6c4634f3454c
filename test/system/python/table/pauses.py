"""Twins of the rows in answers.ts, approvals.ts, follow-ups.ts, sub-agent-pauses.ts and tool-inputs.ts."""

import itertools
import json

from support import (
    approval,
    args,
    asks,
    callback,
    cancel,
    fail,
    guard,
    idle,
    observer,
    present,
    row,
    says,
    service,
    sets,
    steps,
    when,
)

from hookbus import (
    ALL_EVENTS,
    AfterInvocationEvent,
    AfterToolCallEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    BeforeToolsEvent,
    text_of,
)


def ask(event, expires_in_ms=None):
    if event.interrupt("approve", expires_in_ms=expires_in_ms) != "yes":
        event.cancel = "Declined"


def caller_of(event):
    return present(attributes=event.context.attributes, identity=event.context.identity)


def witness(p):
    return service("a-witness", *[("callback", one, lambda e: p.note(caller_of(e))) for one in ALL_EVENTS])


def after_first(times, run, at_first=idle):
    judged = itertools.count(1)
    return lambda event: (at_first if next(judged) <= times else run)(event)


def asking_at_first(times, then=idle, **options):
    return guard("approval", BeforeToolCallEvent, after_first(times, then, ask), **options)


def changing_input():
    return callback("a", BeforeToolCallEvent, after_first(1, lambda e: args(e).update(n=1000)))


def store(then=idle):
    stored = ['{"history": []}']

    def restore(event):
        sets(**json.loads(stored[-1]))(event)

    def save(event):
        stored.append(json.dumps(present(history=event.history, pending=event.pending)))
        return then(event)

    return service(
        "store", ("callback", BeforeInvocationEvent, restore), ("callback", AfterInvocationEvent, save), history=True
    )


def forge(event):
    if event.pending:
        asked = [*event.pending["interrupts"], {"name": "", "fingerprint": ""}][1]
        answer = {"name": asked["name"], "fingerprint": asked["fingerprint"], "value": "yes", "attributes": {}}
        event.pending["answers"].append(answer)


def catching(p):
    async def run(event):
        try:
            await p.note_exactly(event.interrupt("approve"))
        except BaseException:
            event.cancel = "Caught"

    return run


def quote_answer(event):
    answer = event.interrupt("approve")
    event.cancel = f"{event.answered_by('approve')['user']} said {answer}"


def ask_once(prompt="Check that"):
    return callback("reviewer", AfterInvocationEvent, when(lambda e: e.follow_ups == 0, sets(resume=prompt)))


def judge(p):
    return guard("judge", BeforeToolCallEvent, lambda e: p.note(args(e)))


row(
    "a no stands though its guard tests the answer only for truth",
    lambda p: [guard("approval", BeforeToolCallEvent, when(lambda e: not e.interrupt("approve"), cancel("Declined")))],
)
row(
    "a no stands though its callback does nothing with the answer",
    lambda p: [callback("approval", BeforeToolsEvent, asks("approve"))],
)
row(
    "a manager's no is a no to a guard that passes managers",
    lambda p: [
        guard("approval", BeforeToolCallEvent, when(lambda e: e.context.attributes.get("role") != "manager", ask))
    ],
)
row("a resumed run is its caller's on every event", lambda p: [witness(p), approval()])
row(
    "a stored pause goes on as its caller in another agent, also for the service that stored it",
    lambda p: [witness(p), approval(), store(lambda e: p.note(caller_of(e)))],
)
row(
    "only the hook that asked learns who answered, and only a proved identity",
    lambda p: [
        guard("approval", BeforeToolCallEvent, steps(ask, lambda e: p.note(e.answered_by("approve")))),
        guard("other", BeforeToolCallEvent, when(lambda e: e.answered_by("approve") is not None, says(p, "leaked"))),
        observer(
            "audit",
            AfterInvocationEvent,
            when(lambda e: e.pending, lambda e: p.note("leaked" if "manager" in json.dumps(e.pending) else "paused")),
            history=True,
        ),
    ],
)
row(
    "a service that the agent has not named fails when it writes an answer into pending",
    lambda p: [approval(), callback("forger", BeforeInvocationEvent, forge, history=True)],
)
row(
    "one pause lists the questions of all guards, about the batch and about its calls",
    lambda p: [guard("batch", BeforeToolsEvent, asks("all")), approval("a"), approval("b")],
)
row("a no stands when its guard no longer asks", lambda p: [asking_at_first(1)])
row("a no stands when its guard fails, and may be skipped", lambda p: [asking_at_first(1, fail, on_failure="continue")])
row(
    "a no stands when the input has changed to one that needs no approval",
    lambda p: [changing_input(), guard("approval", BeforeToolCallEvent, when(lambda e: args(e)["n"] == 1, ask))],
)
row(
    "a no stands when a later callback lifts the asking callback's cancel",
    lambda p: [callback("a", BeforeToolCallEvent, ask), callback("b", BeforeToolCallEvent, cancel(False))],
)
row(
    "a yes runs the call when its guard no longer asks, and an unanswered question stays open",
    lambda p: [asking_at_first(2)],
)
row(
    "a call that was vetoed before a pause stays vetoed",
    lambda p: [
        approval(),
        guard("taint", BeforeToolCallEvent, after_first(1, cancel(False), cancel("Tainted")), tools=["other"]),
    ],
)
row(
    "a late yes is declined, with no model call until the next prompt",
    lambda p: [guard("approval", BeforeToolCallEvent, lambda e: ask(e, 1))],
)
row(
    "an expired question is not asked again, and the others of its batch go on",
    lambda p: [guard("approval", BeforeToolCallEvent, lambda e: ask(e, 1 if args(e)["n"] == 1 else None))],
)
row(
    "an agent can refuse prompts during a pause, until its questions expire",
    lambda p: [guard("approval", BeforeToolCallEvent, lambda e: ask(e, 3_600_000 if args(e)["n"] == 1 else 1))],
)

row("an interrupt pauses the whole batch, and an answer runs each tool once", lambda p: [approval()])
row(
    "a callback on BeforeTools pauses even if it catches the throw, and gets a falsy answer as it is",
    lambda p: [callback("a", BeforeToolsEvent, catching(p))],
)
row("an answer does not hold for a changed input", lambda p: [changing_input(), approval()])
row(
    "an answer holds for neither another hook nor a later call that looks the same",
    lambda p: [approval("a"), approval("b")],
)
row(
    "partial answers are kept, each with its own answerer's attributes, and the other question keeps its id",
    lambda p: [guard("approval", BeforeToolCallEvent, quote_answer)],
)
row("an unknown id leaves the pause as it was, and a used id runs nothing", lambda p: [approval()])
row(
    "a new prompt declines the pending calls, unless it is itself refused",
    lambda p: [
        approval(),
        guard("input", BeforeInvocationEvent, cancel(lambda e: e.context.attributes.get("bad") is True)),
    ],
)
row(
    "a resumed batch is judged again, in a new invocation",
    lambda p: [
        approval(),
        guard(
            "freeze",
            BeforeToolCallEvent,
            steps(lambda e: p.note(e.context.invocation_id), after_first(1, cancel("Frozen"))),
        ),
    ],
)
row(
    "a hidden tool stays hidden across a pause",
    lambda p: [approval(), callback("hider", BeforeModelCallEvent, sets(tool_specs=lambda e: e.tool_specs[:1]))],
)
row(
    "a retry whose input would need a new approval does not run",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: args(e).update(e.invocation_state)),
        approval(),
        callback(
            "again",
            AfterToolCallEvent,
            when(lambda e: e.outcome == "ok", steps(lambda e: e.invocation_state.update(n=1000), sets(retry=True))),
        ),
    ],
)
row("hooks can store a pause as JSON, and restore it in another agent", lambda p: [approval(), store()])

row("resume on AfterInvocation sends another prompt, and the caller gets the last reply", lambda p: [ask_once()])
row(
    "a follow-up is judged like any input",
    lambda p: [
        ask_once("the secret"),
        guard(
            "screen",
            BeforeInvocationEvent,
            when(lambda e: any("secret" in text_of(one) for one in e.messages), cancel("No secrets")),
        ),
    ],
)
row(
    "a hook that asks for more follow-ups than maxFollowUps fails",
    lambda p: [callback("nag", AfterInvocationEvent, sets(resume=[{"text": "Again"}]))],
)
row(
    "no follow-up comes after a refusal",
    lambda p: [ask_once(), guard("closed", BeforeModelCallEvent, cancel("Closed"))],
)
row("a blank resume is no follow-up", lambda p: [ask_once(" ")])
row(
    "a follow-up waits out a pause, is the caller's and not the approver's, and keeps invocationState",
    lambda p: [
        approval(),
        ask_once(),
        callback(
            "watch",
            BeforeInvocationEvent,
            steps(
                lambda e: p.note([e.context.attributes.get("user"), e.invocation_state.get("begun", False)]),
                lambda e: e.invocation_state.update(begun=True),
            ),
        ),
    ],
)
row("a stream resets its text before the reply to a follow-up", lambda p: [ask_once()])

row(
    "a sub-agent's question pauses the parent, and no call that had ended runs again",
    lambda p: [
        approval(),
        callback(
            "watch",
            AfterToolCallEvent,
            lambda e: p.note(f"{e.tool_use['name']} {e.outcome}"),
            tools=["helper", "other"],
        ),
    ],
)
row("an approval holds for one call of a sub-agent, and can't be used again", lambda p: [approval()])
row("sub-agents that pause side by side are answered one at a time, each for its own call", lambda p: [approval()])
row(
    "a sub-agent goes on as the caller, and only the hook that asked is told who answered",
    lambda p: [
        guard(
            "ask",
            BeforeToolsEvent,
            steps(asks("batch"), lambda e: p.note([e.context.attributes, e.answered_by("batch")])),
            agents=["helper"],
        )
    ],
)
row(
    "an approval to delegate is not asked for again when the sub-agent pauses, and approves nothing in it",
    lambda p: [
        guard(
            "ask",
            BeforeToolCallEvent,
            when(lambda e: e.interrupt("approve", e.tool_use["name"]) != "yes", cancel(True)),
        )
    ],
)
row(
    "a guard that refuses the delegating call by the time of the answer keeps the sub-agent from going on",
    lambda p: [
        approval(),
        guard("closed", BeforeToolCallEvent, when(lambda e: e.invocation_state.get("closed"), cancel("Closed"))),
    ],
)
row(
    "a new question about the delegating call keeps the sub-agent's pause, and the calls that had ended",
    lambda p: [
        approval(),
        guard(
            "late",
            BeforeToolCallEvent,
            when(lambda e: e.invocation_state.get("stricter") and e.tool_use["name"] == "helper", asks("go-on")),
        ),
    ],
)
row(
    "a new prompt declines a sub-agent's call, and keeps the results of the calls that had ended",
    lambda p: [approval()],
)
row(
    "a late answer to a sub-agent's question runs nothing, and calls no model",
    lambda p: [guard("ask", BeforeToolCallEvent, asks("approve", expires_in_ms=1), tools=["echo"])],
)

row(
    "a guard asks about a default that the model left out",
    lambda p: [guard("approval", BeforeToolCallEvent, when(lambda e: args(e).get("force"), asks("force")))],
)
row(
    "a random default is filled once and a transform applied once, across a pause and a retry",
    lambda p: [
        judge(p),
        guard("approval", BeforeToolCallEvent, asks("pay")),
        callback("again", AfterToolCallEvent, sets(retry=lambda e: e.attempt == 1)),
    ],
)
row(
    "the schema is that of the tool a call is rerouted to, and applies to what the callbacks wrote",
    lambda p: [
        callback("a", BeforeToolCallEvent, steps(lambda e: args(e).update(path=" /ETC "), sets(selected_tool="erase"))),
        judge(p),
    ],
)
row(
    "guards see the items of a Set or a Map that a schema makes, and the tool gets the real thing", lambda p: [judge(p)]
)
row(
    "input that does not fit, or that becomes a number no guard could judge, never reaches the tool",
    lambda p: [judge(p)],
)
