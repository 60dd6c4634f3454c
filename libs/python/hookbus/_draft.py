"""One hook's private view of one event. It only records what the hook does. Node judges that, as for any hook."""

import threading
from collections.abc import Callable
from typing import Any, NoReturn

from ._lists import CopyingList, Held
from ._values import InvalidValue, is_unchanged, pack, tagged, unpack
from .events import TOOL_USE_MISTAKES

#: How long after a late read of a field it is checked for an edit.
LATE_EDIT_SECONDS = 0.05
#: Guesses at the keys of a tool call, in lower case without underscores.
MEANT_KEYS = {
    **{mistake.lower(): meant for mistake, meant in TOOL_USE_MISTAKES.items()},
    **dict.fromkeys(("input", "inputs", "toolinput"), "input"),
    "name": "name",
    "tooluseid": "toolUseId",
}


class Pause(BaseException):
    """Ends a hook that has asked a question. `except Exception` lets it by, and the run pauses even if it is caught."""


class StrictToolUse(dict[str, Any]):
    """A guard that asked for `tool_use.get("args", {})` would find nothing to object to."""

    def get(self, key: str, default: Any = None, /) -> Any:
        return super().__getitem__(key) if key in self else default

    def __contains__(self, key: object) -> bool:
        if super().__contains__(key):
            return True
        self._refuse_mistake(key)
        return False

    def __missing__(self, key: str) -> NoReturn:
        self._refuse_mistake(key)
        raise KeyError(key)

    def _refuse_mistake(self, key: object) -> None:
        if meant := MEANT_KEYS.get(str(key).replace("_", "").lower()):
            if meant != key:
                raise TypeError(f'tool_use has no key "{key}". Use tool_use["{meant}"]')
        elif isinstance(arguments := super().get("input"), dict) and key in arguments:
            raise TypeError(f'tool_use has no key "{key}". Use tool_use["input"]["{key}"]')


class Draft:
    def __init__(self, call: dict[str, Any], lists: dict[str, list[Held]], on_late_use: Callable[[str], None]) -> None:
        self.is_halted = False
        #: Each names a mistake, if the hook has made it by the time that it returns.
        self.last_checks: list[Callable[[], str | None]] = []
        self._call = call
        self._lists = lists
        self._on_late_use = on_late_use
        self._values: dict[str, Any] = call["fields"]
        #: A snapshot of each list or dict that the hook has been handed.
        self._handed: dict[str, bytes] = {}
        self._handed_lists: dict[str, CopyingList] = {}
        #: The fields that it may have changed, in the order in which it first used them. Decisions list them so.
        self._touched: dict[str, None] = {}
        #: What the hook did besides writing fields, in order.
        self._acts: list[tuple[str, Any]] = []
        self._is_closed = False
        self._watched: set[str] = set()
        self._signal: threading.Event | None = None

    def read(self, key: str) -> Any:
        if key in self._call["withheld"]:
            raise AttributeError(key)
        if key in self._lists and key not in self._values:
            self._values[key] = self._handed_lists[key] = CopyingList(self._lists[key])
            self._touched[key] = None
        value: Any = self._values.get(key)
        if type(value) in (dict, list) and key not in self._touched:
            self._touched[key] = None
            self._handed[key] = pack(value)
            if key == "toolUse":
                self._values[key] = value = StrictToolUse(value)
        if self._is_closed and isinstance(value, (dict, list)):
            self._watch_for_edit(key, value)
        return value

    def write(self, name: str, key: str | None, value: Any) -> None:
        if self._is_closed:
            self._report_late(f"set {name}")
        elif key is not None and key in self._call["writable"]:
            self._values[key] = value
            self._touched[key] = None
        else:
            self._acts.append(("set", name))
            raise AttributeError(f"this {self._call['kind']} can't write {name} on {self._call['event']}")

    def note_unknown_read(self, name: str) -> None:
        self._acts.append(("get", name))

    def note_misuse(self, problem: str) -> None:
        self._acts.append(("misuse", problem))

    def ask(self, request: dict[str, Any]) -> Any:
        if self._is_closed:
            self._report_late("called interrupt()")
            return None
        try:
            self._acts.append(("ask", tagged(request)))
        except InvalidValue as error:
            self.note_misuse(f"interrupt(): {error}")
            raise
        name, answers = request.get("name"), self._call.get("answers", {})
        if isinstance(name, str) and name in answers:
            return unpack(pack(answers[name]))
        raise Pause(f'The run pauses here until "{name}" is answered.')

    def approver_of(self, name: str) -> dict[str, Any] | None:
        approver: dict[str, Any] | None = unpack(pack(self._call.get("answeredBy", {}).get(name)))
        return approver

    def signal(self) -> threading.Event:
        self._signal = self._signal or threading.Event()
        if self.is_halted:
            self._signal.set()
        return self._signal

    def halt(self) -> None:
        self.is_halted = True
        self.signal()

    def holds(self, value: object) -> bool:
        """Whether a value is a list or dict that the hook may write, as a helper that edits one often returns."""
        return isinstance(value, (dict, list)) and any(value is self._values.get(key) for key in self._call["writable"])

    def close(self, *, succeeded: bool) -> dict[str, Any]:
        """All that the hook did, ready to be sent."""
        self._is_closed = True
        # Nothing waits on an observer's work, and no check could add to a guard's refusal. So these may leave some.
        kind = self._call["kind"]
        has_refused = kind == "guard" and "cancel" in self._touched and self._values["cancel"]
        for check in list(self.last_checks) if succeeded and kind != "observer" and not has_refused else ():
            if problem := check():
                self.note_misuse(problem)
        report: dict[str, Any] = {"acts": self._acts, "writes": {}, "lists": []}
        for key in list(self._touched) if succeeded else ():
            try:
                self._add_change(report, key)
            except InvalidValue as error:
                self.note_misuse(f"{key}: {error}")
        hold = report["writes"].get("hold")
        if isinstance(hold, (int, float)) and hold >= 1 and isinstance(text := self._values["text"], str):
            # Python counts an emoji as one character, and Node as two.
            wide = sum(character > "\uffff" for character in text[-int(hold) :])
            report["writes"]["hold"] = hold + wide if wide else hold
        return report

    def _add_change(self, report: dict[str, Any], key: str) -> None:
        value = self._values[key]
        plain = dict(value) if isinstance(value, StrictToolUse) else value
        if key in self._handed_lists and isinstance(value, list):
            if (edits := self._handed_lists[key].edits(value)) is not None:
                report["writes"][key] = edits
                report["lists"].append(key)
        elif key not in self._handed or not is_unchanged(self._handed[key], plain):
            report["writes"][key] = tagged(value)

    def _watch_for_edit(self, key: str, value: Any) -> None:
        """An edit inside a field can't be caught as it happens, but it usually follows at once on reading the field."""
        if key in self._watched or key not in self._call["writable"]:
            return
        self._watched.add(key)
        before = repr(value)

        def check() -> None:
            self._watched.discard(key)
            if repr(value) != before:
                self._report_late(f"edited {key}")

        threading.Timer(LATE_EDIT_SECONDS, check).start()

    def _report_late(self, use: str) -> None:
        # A hook that was told to stop has decided nothing, so its stragglers do no harm.
        if not self.is_halted:
            self._on_late_use(use)
