/** A file with one guard, given the guard's body and what comes before it. */
export const hooks = (body: string, top = '') => `import os, re, sys, time
from hookbus import BeforeToolCallEvent
${top}
class Policy:
    name = "policy"
    def register_hooks(self, registry):
        registry.add_guard(BeforeToolCallEvent, self.judge, name="judge", timeout_ms=20000)
    def judge(self, event):
        sql = event.tool_use["input"]["sql"]
        ${body}
provider = Policy()
`;
export const NO_DROP = 'event.cancel = "DROP" in sql and "No drops"';
