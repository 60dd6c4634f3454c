from hookbus import BeforeToolCallEvent


class Policy:
    name = "policy"

    def register_hooks(self, registry):
        registry.add_guard(BeforeToolCallEvent, self.judge, name="no-env")

    def judge(self, event):
        if event.tool_use["input"]["path"].endswith(".env"):
            event.cancel = "Settings are off limits"


provider = Policy()
