"""Twins of the rows in model-writes.ts, tool-writes.ts, history.ts, state.ts, values.ts and built-ins.ts."""

import asyncio
import sys

from support import (
    args,
    callback,
    cancel,
    context_of,
    guard,
    observer,
    present,
    reply,
    row,
    says,
    service,
    sets,
    steps,
    text_result,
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
    text_of,
)


def pushes(message):
    return lambda event: event.messages.append(message)


def edit_first_call(event):
    if len(event.messages) == 1:
        event.messages.append(user("context"))
        event.tool_specs = [{**event.tool_specs[0], "description": "edited"}]
        event.system_prompt += " and kind"


def take_all_away(event):
    del event.system_prompt
    event.tool_specs.clear()


def showing(keep):
    return callback(
        "hider", BeforeModelCallEvent, sets(tool_specs=lambda e: [one for one in e.tool_specs if keep(one["name"])])
    )


def retry_twice(event):
    if event.attempt < 3:
        event.retry = event.attempt == 1 or {"afterMs": 1}


def answers(text):
    return sets(result=lambda e: text_result(e, text))


def summarise(event):
    if text_of(event.history[0]) == "old":
        event.history[:2] = [user("summary")]


def replace_in(blocks, old, new):
    for block in blocks:
        if "text" in block:
            block["text"] = block["text"].replace(old, new, 1)


def count(state, key):
    state[key] = state.get(key, 0) + 1


async def count_slowly(event):
    before = event.invocation_state.get("count", 0)
    await asyncio.sleep(0)
    event.invocation_state["count"] = before + 1


def mark_session(p):
    async def run(event):
        session = event.context.session_id
        event.notes[session] = event.invocation_state[session] = True
        await asyncio.gather(p.note(session), p.until("one"), p.until("two"))

    return run


def write_awkward(event):
    args(event)["written"] = event.notes["written"] = {
        "__proto__": {"polluted": True},
        "constructor": 1,
        "toJSON": 2,
        "$bytes": "AAAA",
        "$$twice": {"$zero": "-"},
        "lookalikes": [{"$bytes": "AAAA"}, {"$attachment": 0}, {"$ref": 0}],
        "surrogates": ["\ud800", "a\udc00b", "😀", "\0"],
        "\ud83d": "in a key",
        "": "under an empty key",
        "numbers": [-0.0, 0, 0.1, 5e-324, sys.float_info.max, 2**53 - 1],
        "empty": [[], {}, "", None, False, b""],
        "bytes": bytes([0, 255, 128]),
    }


def edit_bytes(event):
    source = event.messages[0]["content"][0]["image"]["source"]
    source["bytes"] = b"\x09" + source["bytes"][1:]


def edit_large(event):
    text, picture = event.messages[0]["content"]
    text["text"] += "!"
    picture["image"]["source"]["bytes"] = picture["image"]["source"]["bytes"][::-1]


def add_huge_image(event):
    event.messages[0]["content"].append({"image": {"format": "png", "source": {"bytes": bytes(33 * 2**20)}}})


def nested(depth):
    return [nested(depth - 1)] if depth else "core"


row(
    "BeforeInvocation edits the input before anything stores it",
    lambda p: [
        callback(
            "redactor",
            BeforeInvocationEvent,
            steps(lambda e: e.messages[0]["content"][0].update(text="redacted"), pushes(user("context"))),
        ),
        callback("store", MessageAddedEvent, lambda e: p.note(text_of(e.message))),
    ],
)
row(
    "MessageAdded fires for user, assistant and tool-result messages",
    lambda p: [callback("store", MessageAddedEvent, lambda e: p.note(e.message))],
)
row(
    "BeforeModelCall edits messages, tools and the system prompt for that call only",
    lambda p: [callback("editor", BeforeModelCallEvent, edit_first_call)],
)
row(
    "BeforeModelCall can take the system prompt and all tools away",
    lambda p: [callback("editor", BeforeModelCallEvent, take_all_away)],
)
row(
    "BeforeModelCall shows the model, and a token count that follows earlier edits",
    lambda p: [
        callback(
            "a",
            BeforeModelCallEvent,
            steps(lambda e: e.notes.update(tokens=e.projected_input_tokens), pushes(user("word " * 2000))),
        ),
        callback(
            "b",
            BeforeModelCallEvent,
            lambda e: p.note(
                {
                    "modelId": e.model_id,
                    "contextWindow": e.context_window,
                    "grew": e.projected_input_tokens > e.notes["tokens"] + 1000,
                }
            ),
        ),
    ],
)
row(
    "a hidden tool does not run, and looks to the model like one that never existed",
    lambda p: [showing(lambda name: name != "other")],
)
row(
    "emptying the messages cancels the model call",
    lambda p: [callback("filter", BeforeModelCallEvent, sets(messages=[]))],
)
row(
    "AfterModelCall rewrites the reply and its stop reason",
    lambda p: [
        callback(
            "editor",
            AfterModelCallEvent,
            steps(
                lambda e: p.note(present(outcome=e.outcome, attempt=e.attempt, usage=e.usage)),
                sets(stop_response=reply("edited", "content_filtered")),
            ),
        )
    ],
)
row(
    "AfterModelCall can answer for a model that failed",
    lambda p: [
        callback(
            "fallback", AfterModelCallEvent, sets(stop_response=lambda e: reply(f"{e.outcome}: {e.error['message']}"))
        )
    ],
)
row(
    "a model retry discards the reply and starts again from the original input",
    lambda p: [
        callback("inject", BeforeModelCallEvent, pushes(user("context"))),
        callback("picky", AfterModelCallEvent, steps(lambda e: p.note(e.attempt), retry_twice)),
    ],
)
row(
    "the loop waits out a retry delay, and an abort ends the wait",
    lambda p: [
        callback("a", AfterModelCallEvent, says(p, "judged")),
        callback("b", AfterModelCallEvent, sets(retry={"afterMs": 600_000})),
    ],
)
row(
    "cancel beats retry on AfterModelCall",
    lambda p: [callback("a", AfterModelCallEvent, sets(retry=True)), callback("b", AfterModelCallEvent, cancel())],
)
row("an empty reason cancels too", lambda p: [callback("a", BeforeInvocationEvent, cancel(""))])
row(
    "AfterInvocation shows the result or the error",
    lambda p: [
        callback(
            "log", AfterInvocationEvent, lambda e: p.note(present(outcome=e.outcome, result=e.result, error=e.error))
        )
    ],
)

row(
    "a cancelled batch gets an error for each call, and no per-tool events",
    lambda p: [
        callback("stop", BeforeToolsEvent, cancel("Not now")),
        service(
            "watch",
            *[("callback", one, says(p, one.type)) for one in (BeforeToolCallEvent, AfterToolCallEvent)],
            ("callback", AfterToolsEvent, lambda e: p.note(e.outcome)),
        ),
    ],
)
row(
    "selectedTool runs another tool, and later hooks see both names",
    lambda p: [
        callback("a", BeforeToolCallEvent, sets(selected_tool="other")),
        callback("b", BeforeToolCallEvent, lambda e: p.note([e.requested_tool, e.tool_use["name"]])),
        callback("c", AfterToolCallEvent, lambda e: p.note(e.tool_use["name"])),
    ],
)
row(
    "a later hook can undo a reroute",
    lambda p: [
        callback("a", BeforeToolCallEvent, sets(selected_tool="other")),
        callback("b", BeforeToolCallEvent, sets(selected_tool=None)),
    ],
)
row(
    "a hook may reroute to a hidden tool, but not to a missing one",
    lambda p: [
        showing(lambda name: name == "echo"),
        callback("router", BeforeToolCallEvent, sets(selected_tool=lambda e: args(e)["to"])),
    ],
)
row(
    "a call to a hidden tool does not run by being rerouted",
    lambda p: [
        showing(lambda name: name != "echo"),
        callback("router", BeforeToolCallEvent, sets(selected_tool="other")),
    ],
)
row(
    "a result on BeforeToolCall answers without running the tool",
    lambda p: [
        callback("cache", BeforeToolCallEvent, answers("cached")),
        callback("log", AfterToolCallEvent, lambda e: p.note(e.outcome)),
    ],
)
row(
    "cancel beats result on BeforeToolCall, and the model reads nothing about hooks",
    lambda p: [
        callback("policy", BeforeToolCallEvent, cancel(True)),
        callback("replay", BeforeToolCallEvent, answers("cached")),
    ],
)
row(
    "AfterToolCall sees a tool's error, and replaces the result",
    lambda p: [
        callback(
            "mend",
            AfterToolCallEvent,
            steps(
                lambda e: p.note([e.outcome, (e.error or {}).get("message"), e.result.get("status")]), answers("mended")
            ),
        )
    ],
)
row(
    "a tool retry starts from the original input, with a new Before event",
    lambda p: [
        callback("add", BeforeToolCallEvent, lambda e: args(e).update(n=args(e)["n"] + 10)),
        callback("again", AfterToolCallEvent, steps(lambda e: answers(f"attempt {e.attempt}")(e), retry_twice)),
    ],
)
row(
    "cancel beats result and retry on AfterToolCall",
    lambda p: [
        callback("a", AfterToolCallEvent, steps(answers("replaced"), sets(retry=True))),
        callback("b", AfterToolCallEvent, cancel("Withheld")),
    ],
)
row(
    "after a guard's veto, AfterToolCall can neither replace the result nor retry",
    lambda p: [
        guard("policy", BeforeToolCallEvent, cancel()),
        callback(
            "eager", AfterToolCallEvent, steps(lambda e: p.note(e.outcome), answers("replaced"), sets(retry=True))
        ),
    ],
)
row(
    "endTurn stops the loop once the results are appended",
    lambda p: [
        callback(
            "stop",
            AfterToolsEvent,
            steps(lambda e: p.note([e.message, e.history[-1]]), sets(end_turn=True)),
            history=True,
        )
    ],
)
row(
    "endTurn with a text makes it the last word",
    lambda p: [callback("stop", AfterToolsEvent, sets(end_turn="Handed over"))],
)

row(
    "a hook that asks for history gets the conversation so far, on every event",
    lambda p: [
        service("a", *[("callback", one, lambda e: p.note(len(e.history))) for one in ALL_EVENTS], history=True)
    ],
)
for one in (BeforeInvocationEvent, MessageAddedEvent, AfterModelCallEvent):
    row(
        f"an edit of history on {one.type} lasts, and fires no event",
        lambda p, one=one: [
            callback("editor", one, summarise, history=True),
            callback("store", MessageAddedEvent, lambda e: p.note(text_of(e.message))),
        ],
    )
row(
    "history is read-only on the other events",
    lambda p: [callback("a", BeforeToolCallEvent, lambda e: e.history[0].update(user("x")), history=True)],
)
row(
    "an edit of history may not drop the calls that are about to run",
    lambda p: [callback("a", MessageAddedEvent, sets(history=lambda e: e.history[:1]), history=True)],
)
row(
    "AfterTools shows the results, even when a hook has added a message after them",
    lambda p: [
        callback(
            "remind",
            MessageAddedEvent,
            when(lambda e: "toolResult" in e.message["content"][0], lambda e: e.history.append(user("reminder"))),
            history=True,
        ),
        callback("watch", AfterToolsEvent, lambda e: p.note(e.message)),
    ],
)
row(
    "a redacted or refused prompt is stored nowhere, and a harmless one works after a reload",
    lambda p: [
        callback("redactor", BeforeInvocationEvent, lambda e: replace_in(e.messages[0]["content"], "secret", "…")),
        guard("policy", BeforeInvocationEvent, cancel(lambda e: "attack" in text_of(e.messages[0]))),
        callback("store", MessageAddedEvent, lambda e: p.note([e.message, e.history]), history=True),
    ],
)
row(
    "an abort with one of two tools finished leaves one true result for each",
    lambda p: [callback("watch", AfterToolCallEvent, lambda e: p.note(f"{e.tool_use['name']} ended"))],
)

row(
    "conversationState lasts as long as its conversation, and reaches no observer and no model",
    lambda p: [
        callback("a", BeforeInvocationEvent, lambda e: count(e.conversation_state, "turns"), history=True),
        callback("b", AfterInvocationEvent, lambda e: p.note(e.conversation_state), history=True),
        observer("c", BeforeInvocationEvent, lambda e: p.note(e.conversation_state is not None), history=True),
    ],
)
row(
    "a hook without history that uses conversationState fails",
    lambda p: [callback("a", BeforeInvocationEvent, lambda e: count(e.conversation_state, "turns"))],
)
row(
    "notes pass along a step to its guards and its After event, and no further",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: e.notes.update({f"call {args(e)['n']}": True})),
        guard("b", BeforeToolCallEvent, lambda e: p.note(f"guard: {','.join(e.notes)}")),
        callback("c", AfterToolCallEvent, lambda e: p.note(f"after: {','.join(e.notes)}")),
        callback("d", AfterInvocationEvent, lambda e: p.note(f"end: {','.join(e.notes)}")),
    ],
)
row(
    "a counter in invocationState is exact over concurrent calls, and starts anew with each invocation",
    lambda p: [
        service(
            "counter", ("callback", BeforeToolCallEvent, count_slowly), ("callback", AfterToolCallEvent, count_slowly)
        ),
        callback("reader", AfterInvocationEvent, lambda e: p.note(e.invocation_state)),
    ],
)
row(
    "every event has an id of its own, and the context of its invocation",
    lambda p: [
        service(
            "a", *[("callback", one, lambda e: p.note({"id": e.id, "context": context_of(e)})) for one in ALL_EVENTS]
        )
    ],
)
row(
    "conversations that run at once share nothing",
    lambda p: [
        callback("a", BeforeInvocationEvent, mark_session(p)),
        callback("b", AfterInvocationEvent, lambda e: p.note([e.notes, e.invocation_state])),
    ],
)

row(
    "awkward values survive the way to each kind of hook, and back",
    lambda p: [
        callback("a", BeforeToolCallEvent, write_awkward),
        callback("b", AfterToolCallEvent, lambda e: p.note([e.notes["written"], e.context.attributes])),
        observer("c", AfterToolCallEvent, steps(lambda e: p.note(e.result["content"][0]["json"]), says(p, "observed"))),
    ],
)
row(
    "a change from 0 to -0, to null or to an empty list is a change",
    lambda p: [
        callback("a", BeforeToolCallEvent, lambda e: args(e).update(zero=-0.0)),
        callback("b", BeforeToolCallEvent, lambda e: args(e).update(object=[], gone=None)),
        callback("c", BeforeToolCallEvent, lambda e: args(e).__delitem__("dropped")),
    ],
)
row(
    "bytes edited in place reach the model, and neither the history nor the caller's buffer",
    lambda p: [callback("a", BeforeModelCallEvent, edit_bytes)],
)
row(
    "an event larger than NATS's payload limit crosses whole, both ways",
    lambda p: [callback("a", BeforeInvocationEvent, edit_large)],
)
row(
    "a hook that grows an event past 32 MiB fails as too_large",
    lambda p: [callback("a", BeforeModelCallEvent, add_huge_image)],
)
row(
    "an event that is too large already is never sent, and fails closed",
    lambda p: [callback("a", BeforeModelCallEvent, says(p, "ran"))],
)
row(
    "values may nest 64 deep, and no deeper",
    lambda p: [
        callback(
            "a",
            BeforeToolCallEvent,
            lambda e: e.tool_use.update(input={"deep": nested(e.context.attributes["depth"] - 1)}),
        ),
        callback("b", AfterToolCallEvent, lambda e: e.result),
    ],
)

row(
    "the retry strategy backs off, and gives up after six attempts",
    lambda p: [callback("watch", AfterModelCallEvent, lambda e: p.note(e.retry), priority=-2000)],
)
row(
    "a summary replaces the old messages, and redaction holds for its request",
    lambda p: [
        callback(
            "redactor",
            BeforeModelCallEvent,
            lambda e: replace_in([one["content"][0] for one in e.messages], "question 0", "redacted"),
        )
    ],
)
row(
    "a summary that a guard refuses never enters the history",
    lambda p: [
        guard(
            "scan", AfterModelCallEvent, cancel(lambda e: "gist" in text_of((e.stop_response or reply(""))["message"]))
        )
    ],
)
