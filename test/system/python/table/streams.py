"""Twins of the rows in model-text.ts, streaming.ts, observers.ts and shadows.ts."""

import itertools
import json

from support import (
    args,
    asks,
    callback,
    cancel,
    fail,
    guard,
    idle,
    observer,
    reply,
    row,
    says,
    service,
    sets,
    steps,
    when,
    whole,
)

from hookbus import (
    ALL_EVENTS,
    AfterInvocationEvent,
    AfterModelCallEvent,
    AfterToolCallEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    MessageAddedEvent,
    ModelTextEvent,
    text_of,
)


def replacing(name, old, new, **options):
    return callback(name, ModelTextEvent, sets(text=lambda e: e.text.replace(old, new)), **options)


def refusing(word, **options):
    return guard("scan", ModelTextEvent, when(lambda e: word in e.text, cancel("Not that")), **options)


def audit(p, events, **options):
    return observer("audit", events, lambda e: p.note(whole(e)), **options)


def text_of_reply(event):
    return event.stop_response and text_of(event.stop_response["message"])


def quote(event, text):
    event.notes["quote"] = event.invocation_state["quote"] = text


def first_time(run):
    calls = itertools.count()
    return when(lambda _: next(calls) == 0, run)


def try_to_write(p):
    async def run(event):
        event.result["content"] = []
        try:
            event.cancel = True
        except AttributeError as error:
            await p.note(str(error))

    return run


def after_cue_if_user(p, cue):
    return when(lambda e: e.message["role"] == "user", lambda _: p.until(cue))


rewrite = sets(stop_response=reply("redacted"))
retry_once = sets(retry=lambda e: e.attempt == 1)

row(
    "a stream callback gets whole sentences, so a split word does not pass it",
    lambda p: [replacing("a", "secret", "…")],
)
row(
    "what a stream callback holds comes again at the front of its next piece",
    lambda p: [
        callback(
            "a", ModelTextEvent, sets(text=lambda e: e.text.replace("secret", "…"), hold=len("secre")), split="any"
        )
    ],
)
row(
    "stream callbacks run in the order of an After event, and guards judge what they leave",
    lambda p: [
        replacing("a", "plan", "word", priority=-1),
        replacing("b", "secret", "plan", priority=1),
        refusing("secret", priority=2),
    ],
)
row(
    "shadow hooks on the stream change and stop nothing",
    lambda p: [replacing("a", "secret", "…", shadow=True), refusing("Hello", shadow=True)],
)
row("text passes a stream hook that fails open", lambda p: [callback("a", ModelTextEvent, fail, on_failure="continue")])
row("no text passes a stream callback that throws", lambda p: [callback("a", ModelTextEvent, fail)])
row("a negative hold is the failure of its hook", lambda p: [guard("a", ModelTextEvent, sets(hold=-1))])
row("a hold past the limit is the failure of its hook", lambda p: [guard("a", ModelTextEvent, sets(hold=1_000_001))])
row(
    "a stream callback that returns its rewrite fails",
    lambda p: [callback("a", ModelTextEvent, lambda e: e.text.replace("secret", "…"))],
)
row(
    "a stream guard cancels the reply, and nothing of it is stored or observed",
    lambda p: [refusing("secret"), audit(p, AfterModelCallEvent)],
)
row(
    "no callback lifts the cancel of a stream hook, and the calls in that reply never run",
    lambda p: [
        callback("a", ModelTextEvent, cancel()),
        callback("b", AfterModelCallEvent, sets(cancel=False, retry=True, stop_response=reply("other"))),
    ],
)
row(
    "with nobody streaming, ModelText fires once for a reply with text, and shares the notes of its step",
    lambda p: [
        service(
            "a",
            ("callback", BeforeModelCallEvent, lambda e: e.notes.update(before=True)),
            (
                "callback",
                ModelTextEvent,
                steps(
                    lambda e: p.note([e.text, e.final, e.preceding, e.notes]),
                    sets(text=lambda e: e.text.upper()),
                    lambda e: e.notes.update(text=True),
                ),
            ),
            ("callback", AfterModelCallEvent, lambda e: p.note([text_of_reply(e), e.notes])),
        )
    ],
)
row(
    "text that an AfterModelCall callback writes passes the guards of the stream",
    lambda p: [refusing("secret"), callback("fallback", AfterModelCallEvent, sets(stop_response=reply("A secret.")))],
)
row(
    "all the pieces of a reply make one decision for each hook",
    lambda p: [
        replacing("a", "Hello", "Hi", split="any"),
        refusing("never", split="any"),
        observer("audit", AfterModelCallEvent, lambda e: p.note(e.decisions)),
    ],
)

row(
    "the caller sees neither half of a secret that is split over two chunks",
    lambda p: [
        callback("live", AfterModelCallEvent, idle, hold_stream=False),
        guard("scan", AfterModelCallEvent, cancel(lambda e: "secret" in (text_of_reply(e) or ""))),
    ],
)
row("held text is released as the hooks left it", lambda p: [callback("a", AfterModelCallEvent, rewrite)])
row("held text is dropped when its hook fails", lambda p: [guard("a", AfterModelCallEvent, fail)])
row("a retry of held text needs no reset", lambda p: [callback("a", AfterModelCallEvent, retry_once)])
row("text flows when no hook holds it", lambda p: [guard("a", AfterModelCallEvent, idle, hold_stream=False)])
row(
    "hooks that are shadowed or for other agents hold nothing back",
    lambda p: [
        guard("a", AfterModelCallEvent, cancel(True), shadow=True),
        guard("b", AfterModelCallEvent, cancel(True), agents=["billing"]),
    ],
)
row(
    "a retry resets text that has flowed", lambda p: [callback("a", AfterModelCallEvent, retry_once, hold_stream=False)]
)
row("a rewrite resets text that has flowed", lambda p: [callback("a", AfterModelCallEvent, rewrite, hold_stream=False)])
row(
    "a cancel resets text that has flowed", lambda p: [guard("a", AfterModelCallEvent, cancel(True), hold_stream=False)]
)
row(
    "the stream shows a call as the hooks left it, and who refused it",
    lambda p: [
        callback("redactor", BeforeToolCallEvent, lambda e: e.tool_use.update(input={"key": "…"})),
        guard("policy", BeforeToolCallEvent, cancel()),
    ],
)

row(
    "what a failed redactor was to cover reaches observers neither in its error nor in the call's After event",
    lambda p: [
        callback("redactor", BeforeToolCallEvent, lambda e: int(args(e)["n"])),
        observer(
            "audit",
            [BeforeToolCallEvent, AfterToolCallEvent, AfterInvocationEvent],
            lambda e: p.note(json.dumps(whole(e), separators=(",", ":"))),
        ),
    ],
)
row(
    "an observer gets every event in order, numbered and dated",
    lambda p: [
        observer(
            "audit", ALL_EVENTS, lambda e: p.note({"type": e.type, "sequence": e.sequence, "timestamp": e.timestamp})
        )
    ],
)
row(
    "an observer gets the event as it ended, and who decided what",
    lambda p: [
        service(
            "a",
            ("callback", BeforeToolCallEvent, idle),
            (
                "callback",
                BeforeToolCallEvent,
                steps(lambda e: args(e).update(n=2), lambda e: e.notes.update(why="rounded")),
            ),
            ("callback", BeforeToolCallEvent, fail, {"tools": ["other"]}),
            version="1.2.0",
        ),
        guard("b", BeforeToolCallEvent, cancel()),
        guard("c", BeforeToolCallEvent, fail, on_failure="continue"),
        audit(p, BeforeToolCallEvent),
    ],
)
for mode in ("abort", "continue"):
    row(
        f"an observer gets no content after a callback has failed under onFailure {mode}",
        lambda p, mode=mode: [
            callback("a", BeforeInvocationEvent, lambda e: quote(e, text_of(e.messages[0]))),
            callback("redactor", BeforeInvocationEvent, fail, on_failure=mode),
            guard("z", BeforeInvocationEvent, idle),
            audit(p, BeforeInvocationEvent, history=True),
        ],
    )
for one in (BeforeInvocationEvent, AfterModelCallEvent, AfterToolCallEvent):
    row(
        f"what a guard refuses on {one.type} reaches no observer",
        lambda p, one=one: [
            callback("source", AfterToolCallEvent, lambda e: e.result.update(content=[{"text": "the-secret"}])),
            guard("scanner", one, cancel()),
            audit(p, ALL_EVENTS, history=True),
        ],
    )
row(
    "an observer may ask for what was refused",
    lambda p: [
        guard("scanner", BeforeInvocationEvent, cancel()),
        observer("review", BeforeInvocationEvent, lambda e: p.note(e.messages), with_refused=True),
    ],
)
row(
    "an observer that asks for no content gets only what happened, while another gets it all",
    lambda p: [
        callback("a", BeforeToolCallEvent, steps(lambda e: quote(e, "the-secret"), cancel("the-secret"))),
        observer("lean", ALL_EVENTS, lambda e: p.note(whole(e)), content=False, history=True),
        observer("full", BeforeToolCallEvent, lambda e: p.note(args(e)["n"])),
    ],
)
row(
    "a slow observer holds up neither the loop nor another observer, and keeps its order",
    lambda p: [
        service(
            "audit",
            (
                "observer",
                MessageAddedEvent,
                steps(after_cue_if_user(p, "release"), lambda e: p.note(f"slow {e.message['role']}")),
            ),
            ("observer", AfterInvocationEvent, says(p, "quick")),
        )
    ],
)
row(
    "an unordered observer handles events at once",
    lambda p: [
        observer(
            "audit",
            MessageAddedEvent,
            steps(after_cue_if_user(p, "assistant"), lambda e: p.note(e.message["role"])),
            ordered=False,
            timeout_ms=600_000,
        )
    ],
)
row(
    "an observer that throws gets the event again, and the invocation is none the worse",
    lambda p: [observer("audit", BeforeInvocationEvent, steps(lambda e: p.note(e.id), first_time(fail)))],
)
row("an observer can write nothing", lambda p: [observer("audit", AfterToolCallEvent, first_time(try_to_write(p)))])

row(
    "shadow hooks change nothing, whatever they do, and their verdicts are recorded",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: args(e).update(n=2), shadow=True),
        callback("b", BeforeToolCallEvent, fail, shadow=True),
        guard("c", BeforeToolCallEvent, cancel(), shadow=True),
        guard("d", BeforeToolCallEvent, asks("ask"), shadow=True),
        audit(p, BeforeToolCallEvent),
    ],
)
row(
    "a shadow hook knows that it is one, and sees the event at its place in the chain",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: args(e).update(a=e.shadow)),
        callback("b", BeforeToolCallEvent, lambda e: p.note([e.shadow, args(e)]), shadow=True),
        callback("c", BeforeToolCallEvent, lambda e: args(e).update(c=True)),
    ],
)
row(
    "the invocation does not wait for a slow shadow hook, whose verdict is observed later",
    lambda p: [
        guard("trial", BeforeToolCallEvent, steps(lambda _: p.until("release"), cancel()), shadow=True),
        observer("audit", BeforeToolCallEvent, lambda e: p.note({"id": e.id, "outcome": e.decisions[0]["outcome"]})),
    ],
)
