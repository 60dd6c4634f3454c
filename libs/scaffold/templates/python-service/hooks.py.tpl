import re

from hookbus import BeforeToolCallEvent, HookRegistry


class Hooks:
    name = "{{name}}"
    version = "0.1.0"

    def register_hooks(self, registry: HookRegistry) -> None:
        registry.add_guard(BeforeToolCallEvent, self.no_drop, name="no-drop", tools=["run_sql"])

    def no_drop(self, event: BeforeToolCallEvent) -> None:
        if re.search(r"drop\s+table", str(event.tool_use["input"].get("sql")), re.IGNORECASE):
            event.cancel = "Schema changes are not allowed"


provider = Hooks()
