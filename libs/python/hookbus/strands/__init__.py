"""Puts a Strands agent under the hooks of a bus, by way of `hookbus host`."""

from ._errors import HostError
from ._plugin import HookbusPlugin
from ._run import cancelled_by

__all__ = ["HookbusPlugin", "HostError", "cancelled_by"]
