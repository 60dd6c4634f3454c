"""What the Python twins of the rows share: the probe, and short ways to write a provider."""

import asyncio
import json
import os
from types import SimpleNamespace

from hookbus import BeforeToolCallEvent, Event
from hookbus._event import ReadOnly
from hookbus._values import tagged

#: By the name of a row, a function that makes its providers from a probe.
ROWS = {}


def row(name, providers):
    assert name not in ROWS, name
    ROWS[name] = providers


class Probe:
    """Tells the test what a hook saw, and waits for its cues."""

    def __init__(self, name):
        self.name = name

    def note(self, value):
        """None, alone or in a list, stands for a field that is missing, and reaches the test as undefined."""
        return self._ask("note", tagged(value))

    def note_exactly(self, value):
        return self._ask("noteExactly", tagged(value))

    def until(self, cue):
        return self._ask("until", cue)

    async def _ask(self, method, value):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["PROBE_PORT"]))
        try:
            writer.write(json.dumps([self.name, method, value]).encode() + b"\n")
            await reader.read()
        finally:
            writer.close()


def service(name, *hooks, **settings):
    """Each hook is (kind, events, function), and perhaps options."""

    def register_hooks(registry):
        for kind, events, run, *options in hooks:
            getattr(registry, f"add_{kind}")(events, run, **(options[0] if options else {}))

    return SimpleNamespace(name=name, register_hooks=register_hooks, **settings)


def _single(kind):
    return lambda name, events, run, **options: service(name, (kind, events, run, {"name": "hook", **options}))


callback, guard, observer = _single("callback"), _single("guard"), _single("observer")


def steps(*functions):
    """An async hook that calls each function on the event in turn, and awaits those that need it."""

    async def run(event):
        for function in functions:
            if asyncio.iscoroutine(result := function(event)):
                await result

    return run


def when(test, run):
    return lambda event: run(event) if test(event) else None


def sets(**fields):
    """A hook that assigns fields. A value may be a function of the event."""

    def run(event):
        for name, value in fields.items():
            setattr(event, name, value(event) if callable(value) else value)

    return run


def cancel(reason="No"):
    return sets(cancel=reason)


def says(probe, value):
    return lambda _: probe.note(value)


def asks(name, **more):
    def run(event):
        event.interrupt(name, **more)

    return run


def idle(_):
    pass


def fail(_):
    raise RuntimeError("boom")


async def hang(_):
    await asyncio.Future()


_background = set()


def later(coroutine):
    """Starts work that outlives its hook."""
    _background.add(asyncio.create_task(coroutine))


def user(text):
    return {"role": "user", "content": [{"text": text}]}


def assistant(text):
    return {"role": "assistant", "content": [{"text": text}]}


def reply(text, stop_reason="end_turn"):
    return {"message": assistant(text), "stopReason": stop_reason}


def text_result(event, text):
    return {"toolUseId": event.tool_use["toolUseId"], "status": "success", "content": [{"text": text}]}


def args(event):
    return event.tool_use["input"]


def present(**values):
    return {key: value for key, value in values.items() if value is not None}


def context_of(event):
    context = event.context
    return present(
        agent=context.agent,
        sessionId=context.session_id,
        invocationId=context.invocation_id,
        attributes=context.attributes,
        identity=context.identity,
        ancestors=context.ancestors,
    )


def whole(event):
    """Every field that the hook can read, as `{ ...event }` gives."""
    fields = {**vars(Event), **vars(type(event))}.items()
    values = {field.key: getattr(event, name, None) for name, field in fields if isinstance(field, ReadOnly)}
    return present(type=event.type, context=context_of(event), **values)


def approval(name="approval"):
    def run(event):
        if event.interrupt("approve", args(event)) != "yes":
            event.cancel = "Declined"

    return guard(name, BeforeToolCallEvent, run, tools=["echo"])
