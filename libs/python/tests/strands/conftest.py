"""A real nats-server, a real worker and a real `hookbus host`, which the tests here share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from strands import Agent, tool

from hookbus.strands import HookbusPlugin

# The tests are imported by path, so they would not find the module that they share.
sys.path.append(str(Path(__file__).parent))
from scripted import Scripted

ROOT = Path(__file__).parents[4]
BUS = ROOT / "test/host-api/fixtures/python-bus.js"
HOOKBUS = ["node", str(ROOT / "services/cli/bin/hookbus.js")]


@pytest.fixture(scope="session")
def start_host():
    processes = [subprocess.Popen(["node", BUS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)]
    try:
        env = {**os.environ, "NATS_URL": processes[0].stdout.readline().strip(), "HOOKBUS_LOG_LEVEL": "info"}

        def start(*flags):
            host = subprocess.Popen(
                [*HOOKBUS, "host", "--port", "0", *flags], env=env, stderr=subprocess.PIPE, text=True
            )
            processes.append(host)
            entries = (json.loads(line) for line in host.stderr if line.startswith("{"))
            return host, next(entry["address"] for entry in entries if entry["msg"] == "listening")

        yield start
    finally:
        for host in processes[1:]:
            host.kill()
        for process in processes:
            process.communicate()


@pytest.fixture(scope="session")
def address(start_host):
    return start_host("--require", "policy")[1]


@pytest.fixture
def paid():
    return []


@pytest.fixture
def new_agent(address, paid):
    @tool
    def pay(amount: int, currency: str = "EUR", account: int = 0) -> str:
        """Pays."""
        paid.append((amount, account) if account else amount)
        return "paid"

    def new(*turns, tools=(), plugins=(), plugin=None, **options):
        plugins = [plugin or HookbusPlugin(address), *plugins]
        return Agent(Scripted(*turns), tools=[pay, *tools], plugins=plugins, **{"callback_handler": None, **options})

    return new
