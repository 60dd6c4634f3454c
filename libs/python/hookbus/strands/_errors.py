"""Errors, on their way from the host service and to it."""

from collections.abc import Mapping
from urllib.parse import unquote

import grpc
from strands.types.exceptions import ContextWindowOverflowException, EventLoopException, ModelThrottledException

from hookbus import HookbusError, HookError

from .host_pb2 import StepError


class HostError(HookbusError):
    """The host service has refused a request, or can't be reached. `name` and `code` say which."""

    def __init__(self, message: str, *, name: str, code: str = "") -> None:
        super().__init__(message)
        self.name = name
        self.code = code


class HookFailure(HookError, HostError):
    """To a user it is a `HookError`, and to the plugin one more error that the service has sent."""

    name = "HookError"

    def __init__(self, error: StepError) -> None:
        HookbusError.__init__(self, error.message)
        self.code = error.code
        self.event = error.event
        self.service = error.service or None
        self.hook = error.hook or None


def from_step_error(error: StepError) -> HostError:
    return (
        HookFailure(error) if error.name == "HookError" else HostError(error.message, name=error.name, code=error.code)
    )


def from_status(status: grpc.RpcError, address: str) -> HostError:
    trailers: Mapping[str, object] = dict(status.trailing_metadata() or ())  # type: ignore[arg-type]
    name, code, service, hook, event = (
        unquote(str(trailers.get(f"hookbus-{field}", ""))) for field in ("error", "code", "service", "hook", "event")
    )
    details = status.details() or ""
    if name:
        return from_step_error(
            StepError(name=name, code=code, message=details, service=service, hook=hook, event=event)
        )
    advice = ' Check that "hookbus host" runs there.' if status.code() is grpc.StatusCode.UNAVAILABLE else ""
    message = f"The host service at {address} gave no verdict, so nothing more runs: {details}.{advice}"
    return HostError(message, name="ServiceError", code=status.code().name.lower())


def underlying(error: BaseException) -> BaseException:
    return error.original_exception if isinstance(error, EventLoopException) else error


def to_step_error(error: BaseException) -> StepError:
    """With the codes that hooks know from other agents."""
    code = getattr(error, "code", "")
    if isinstance(error, ModelThrottledException):
        code = "throttled"
    elif isinstance(error, ContextWindowOverflowException):
        code = "context_overflow"
    name = error.name if isinstance(error, HostError) else type(error).__name__
    return StepError(name=name, code=code if isinstance(code, str) else "", message=as_utf8(str(error)))


def as_utf8(text: str) -> str:
    """A protobuf string can't hold half of a surrogate pair."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
