"""Twins of the rows in order.ts, matching.ts, hook-conveniences.ts, hosts-agree.ts and sub-agents.ts."""

import json

from support import (
    approval,
    args,
    callback,
    cancel,
    context_of,
    fail,
    guard,
    idle,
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
    AfterToolsEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    BeforeToolsEvent,
    MessageAddedEvent,
)


def around(p, name, priority, labels=None):
    hooks = [
        ("callback", one, says(p, label))
        for label in labels or [name]
        for one in (BeforeInvocationEvent, AfterInvocationEvent)
    ]
    return service(name, *hooks, priority=priority)


def watching_every_name(p):
    hooks = [("callback", BeforeToolCallEvent, says(p, "too early"), {"tools": ["other"], "priority": -1})]
    places = [
        ("callback", BeforeToolCallEvent, "callback"),
        ("guard", BeforeToolCallEvent, "guard"),
        ("callback", AfterToolCallEvent, "after"),
        ("callback", AfterToolsEvent, "batch"),
    ]
    for name in ("echo", "broken", "other", "wait"):
        hooks += [(kind, one, says(p, f"{label} {name}"), {"tools": [name]}) for kind, one, label in places]
    return service("watch", *hooks)


def editing_prompt(edit):
    return [
        callback(
            "a",
            BeforeModelCallEvent,
            when(lambda e: len(e.messages) == 1, sets(system_prompt=lambda e: edit(e.system_prompt))),
        )
    ]


def manager(p, name):
    return service(
        name,
        ("callback", MessageAddedEvent, lambda e: p.note(f"callback in {e.context.agent}")),
        ("guard", BeforeModelCallEvent, lambda e: p.note(f"guard in {e.context.agent}")),
        history=True,
        agents=["analyst"],
    )


def count_calls(p):
    async def run(event):
        state = event.conversation_state
        state["calls"] = state.get("calls", 0) + 1
        await p.note(state["calls"])

    return run


for names in ("zab", "baz", "bza"):
    row(
        f"services at priorities 10, 20 and 20 make one chain when they start as {names}",
        lambda p, names=names: [around(p, name, 10 if name == "z" else 20) for name in names],
    )
row(
    "ties go to local hooks, then by service name, then as registered, and After events reverse it all",
    lambda p: [around(p, "c", 0, ["c2", "c1"]), around(p, "b", 0), around(p, "early", -0.5)],
)
row("a local hook wins a tie with a remote one whatever their names", lambda p: [around(p, "a", 0)])
row(
    "the events come in order, each After event backwards and the others forwards",
    lambda p: [
        service(
            "a",
            *[
                hook
                for one in ALL_EVENTS
                for hook in [
                    ("callback", one, lambda e: p.note(f"{e.type} 2")),
                    ("callback", one, lambda e: p.note(f"{e.type} 1"), {"priority": 1}),
                ]
            ],
            priority=2,
        )
    ],
)
row(
    "a hook that changes nothing, and the tool, see an earlier hook's input",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: e.tool_use.update(input={"n": 2})),
        callback("b", BeforeToolCallEvent, lambda e: p.note(args(e))),
    ],
)
row(
    "the last writer of cancel gives the reason",
    lambda p: [
        callback("a", BeforeInvocationEvent, cancel("first")),
        callback("b", BeforeInvocationEvent, cancel(lambda e: f"{e.cancel}, second")),
    ],
)
row(
    "a later callback lifts an earlier one's cancel",
    lambda p: [callback("a", BeforeToolCallEvent, cancel()), callback("b", BeforeToolCallEvent, cancel(False))],
)

row(
    "tool globs match whole names",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: p.note(e.tool_use["name"]), tools=["e*", "ot?er", "broke"])
    ],
)
row(
    "a star matches any name that a model may make up",
    lambda p: [callback("a", BeforeToolCallEvent, lambda e: p.note(e.tool_use["name"]), tools=["*"])],
)
row(
    "globs ignore letter case",
    lambda p: [guard("a", BeforeToolCallEvent, cancel(), tools=["Ech?"], agents=["BILLING-*"])],
)
row(
    "a name of any length is matched at once",
    lambda p: [callback("a", BeforeToolCallEvent, says(p, "matched"), tools=["*a*a*b"])],
)
row(
    "agent globs choose the agents that a hook binds",
    lambda p: [guard("a", BeforeInvocationEvent, cancel(), agents=["billing-*"])],
)
row(
    "after a reroute, hooks match any name that the call has had",
    lambda p: [
        service(
            "router", *[("callback", BeforeToolCallEvent, sets(selected_tool=name)) for name in ("broken", "other")]
        ),
        watching_every_name(p),
    ],
)
row(
    "a provider's tools apply to its tool events alone, and a hook's own replace them",
    lambda p: [
        service(
            "a",
            ("callback", BeforeInvocationEvent, says(p, "invocation")),
            ("callback", BeforeToolsEvent, says(p, "batch with other")),
            ("callback", BeforeToolsEvent, says(p, "batch with echo"), {"tools": ["echo"]}),
            tools=["other"],
        )
    ],
)
row(
    "a hook that does not match needs no worker", lambda p: [guard("a", BeforeToolCallEvent, cancel(), tools=["other"])]
)

row(
    "one callback and one guard can each be added to a list of events",
    lambda p: [
        service(
            "both",
            ("callback", [BeforeInvocationEvent, BeforeToolsEvent], lambda e: p.note(e.type)),
            (
                "guard",
                [BeforeModelCallEvent, BeforeToolCallEvent],
                when(lambda e: e.type == "BeforeToolCall", cancel()),
                {"name": "screen"},
            ),
        )
    ],
)
row(
    "each After event says how long its step took",
    lambda p: [
        service(
            "stopwatch",
            (
                "callback",
                [AfterModelCallEvent, AfterToolCallEvent, AfterToolsEvent, AfterInvocationEvent],
                lambda e: p.note([e.type, e.duration_ms >= 15]),
            ),
        )
    ],
)
row(
    "a tool that did not run took no time",
    lambda p: [
        guard("no", BeforeToolCallEvent, cancel(True)),
        callback("stopwatch", AfterToolCallEvent, lambda e: p.note(e.duration_ms)),
    ],
)
row(
    "invocationState starts as the caller gave it, and the caller's own object is left alone",
    lambda p: [
        callback(
            "a",
            BeforeInvocationEvent,
            steps(lambda e: p.note(e.invocation_state), lambda e: e.invocation_state.update(request="changed")),
        )
    ],
)
row(
    "a hook that appends to a missing system prompt sends only its own text",
    lambda p: editing_prompt(lambda prompt: f"{prompt} Be brief."),
)
row(
    "a hook that puts text before a missing system prompt sends only its own text",
    lambda p: editing_prompt(lambda prompt: f"Be brief.\n{prompt}"),
)
for blank in ("", " \n"):
    row(
        f"an endTurn of {json.dumps(blank)} lets the run go on",
        lambda p, blank=blank: [callback("a", AfterToolsEvent, sets(end_turn=blank))],
    )

row(
    "an AfterTools hook matches every tool that a call was sent to, in any attempt",
    lambda p: [
        callback(
            "router",
            BeforeToolCallEvent,
            when(lambda e: not e.invocation_state.get("retried"), sets(selected_tool="other")),
        ),
        callback(
            "again",
            AfterToolCallEvent,
            steps(sets(retry=lambda e: e.attempt == 1), lambda e: e.invocation_state.update(retried=True)),
        ),
        callback("watch", AfterToolsEvent, says(p, "matched"), tools=["other"]),
    ],
)
row(
    "a result that no event can hold is an error with the code invalid_result",
    lambda p: [callback("watch", AfterToolCallEvent, lambda e: p.note(present(outcome=e.outcome, error=e.error)))],
)
row(
    "a withheld result does not say that the tool ran, if its schema refused the input",
    lambda p: [guard("withhold", AfterToolCallEvent, cancel(True))],
)
row(
    "no stop reason that a hook writes is taken for a retry",
    lambda p: [
        callback(
            "a",
            AfterModelCallEvent,
            when(lambda e: e.stop_response, lambda e: e.stop_response.update(stopReason="retry")),
        )
    ],
)
row(
    "input that a hook adds to a resumed invocation follows the results",
    lambda p: [
        approval(),
        callback("remind", BeforeInvocationEvent, when(lambda e: not e.messages, sets(messages=[user("reminder")]))),
    ],
)

row(
    "a sub-agent runs as the caller, says who it works for, and its answer is the call's result",
    lambda p: [
        callback(
            "watch", BeforeInvocationEvent, lambda e: p.note({**context_of(e), "invocationState": e.invocation_state})
        )
    ],
)
row(
    "a guard for the parent binds its sub-agent, and one for another agent does not",
    lambda p: [
        guard("for-others", BeforeInvocationEvent, cancel("Wrong agent"), agents=["billing"]),
        guard("for-parent", BeforeToolCallEvent, cancel("No echo"), agents=["analyst"], tools=["echo"]),
    ],
)
row(
    "a guard in the parent's own process binds its sub-agent", lambda p: [callback("idle", BeforeInvocationEvent, idle)]
)
for one in (BeforeInvocationEvent, BeforeToolCallEvent, AfterModelCallEvent, AfterInvocationEvent):
    row(
        f"a hook that fails on a sub-agent's {one.type} ends the parent, whose model never reads of it",
        lambda p, one=one: [
            callback("broken", one, fail, agents=["helper"]),
            callback("watch", AfterToolCallEvent, lambda e: p.note(e.outcome), tools=["helper"]),
        ],
    )
row(
    "a hook that fails on the error of a sub-agent's model ends the parent too",
    lambda p: [callback("broken", AfterModelCallEvent, fail, agents=["helper"])],
)
row(
    "a refusal of a sub-agent, and its model's error, are error results for the parent",
    lambda p: [
        guard("screen", BeforeInvocationEvent, when(lambda e: user("forbidden") in e.messages, cancel("Not that")))
    ],
)
row(
    "each model call is reported once, and the parent's usage has them all",
    lambda p: [callback("meter", AfterModelCallEvent, lambda e: p.note((e.usage or {}).get("inputTokens")))],
)
row(
    "an abort stops a sub-agent, which ends before its parent does",
    lambda p: [
        callback("watch", AfterInvocationEvent, lambda e: p.note([e.context.agent, (e.error or {}).get("code")]))
    ],
)
row(
    "the parent's session manager and conversation manager leave a sub-agent alone, but for their guards",
    lambda p: [manager(p, "session-manager"), manager(p, "conversation-manager")],
)
row(
    "sub-agents that work side by side share the conversation's state, and no write is lost",
    lambda p: [callback("count", BeforeModelCallEvent, count_calls(p), history=True)],
)
