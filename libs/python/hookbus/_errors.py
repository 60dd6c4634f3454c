class HookbusError(Exception):
    """The base of the errors that hookbus raises on purpose. Its message names the cause and the next step."""


class SetupError(HookbusError):
    """Something was set up wrongly: a provider, an option, a connection."""


class HookError(HookbusError):
    """A hook failed, so what it guards was not done. A refusal is not an error: that is `cancel`."""

    def __init__(
        self, message: str, *, code: str, event: str, service: str | None = None, hook: str | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.event = event
        self.service = service
        self.hook = hook
