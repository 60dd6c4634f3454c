"""Puts a Strands agent under the hooks of a bus, by way of `hookbus host`."""

try:
    from ._errors import HostError
    from ._plugin import HookbusPlugin
    from ._run import cancelled_by
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"{missing}. Run: pip install './node_modules/hookbus/libs/python[strands]'", name=missing.name
    ) from missing

__all__ = ["HookbusPlugin", "HostError", "cancelled_by"]
