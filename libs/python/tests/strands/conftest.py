"""A real nats-server, a real worker and a real `hookbus host`, which the tests here share."""

import json
import os
import subprocess
from pathlib import Path

import pytest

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
