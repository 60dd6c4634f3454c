"""Bad input, tools that fail, and a host service that is locked, frozen or restarted."""

import asyncio
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from scripted import answers, paying, results
from strands import hooks, tool

from hookbus import SetupError
from hookbus.strands import HookbusPlugin, HostError

NEW_CERTIFICATE = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=h"


@pytest.mark.parametrize(
    "content", ["a secret", ["a secret"], None, [{"json": {"a secret"}}], [{"json": float("nan")}]]
)
def test_a_result_that_no_hook_can_read_reaches_no_model(new_agent, content):
    @tool
    def read() -> dict:
        """Reads."""
        return {"status": "success", "content": content}

    agent = new_agent([("read", {})], "done", tools=[read])
    assert str(agent("go")) == "done\n"
    assert "secret" not in str(agent.model.requests[1]["messages"])
    assert agent.messages[2]["content"][0]["toolResult"]["status"] == "error"


def test_what_a_tool_raises_is_judged(new_agent):
    @tool
    def read() -> str:
        """Reads."""
        raise OSError("a secret \ud800")

    agent = new_agent([("read", {})], "done", tools=[read])
    agent("go")
    assert results(agent) == ["[redacted]"]


@pytest.mark.parametrize(
    ("prompt", "caller", "message"),
    [
        ([{"role": "user", "content": "go"}], {}, "content|get"),
        ("x" * 50 * 2**20, {}, "larger than"),
        ("go", {"identity": 17}, "identity"),
        ("go", {"attributes": {"roles": {"admin"}}}, "JSON"),
        ("go", {"attributes": []}, "attributes"),
    ],
    ids=["text as content", "too large", "identity", "a set", "attributes"],
)
def test_bad_input_costs_no_history(new_agent, prompt, caller, message):
    agent = new_agent("one", "two")
    agent("first")
    with pytest.raises(Exception, match=message):
        agent(prompt, invocation_state={"hookbus": caller})
    assert (str(agent("second")), len(agent.messages)) == ("two\n", 4)


def test_an_agent_goes_on_after_its_caller_has_given_up(new_agent):
    async def give_up():
        started = asyncio.Event()

        @tool
        async def wait() -> str:
            """Never ends."""
            started.set()
            await asyncio.Event().wait()

        agent = new_agent([("wait", {})], "done", tools=[wait])
        call = asyncio.create_task(agent.invoke_async("go"))
        await started.wait()
        call.cancel()
        await asyncio.wait([call])
        return agent

    agent = asyncio.run(give_up())
    assert (str(agent("again")), len(results(agent))) == ("done\n", 1)


def test_a_closed_plugin_runs_nothing(new_agent, address):
    plugin = HookbusPlugin(address)
    agent = new_agent("done", plugin=plugin)
    plugin.close()
    with pytest.raises(HostError, match="closed"):
        agent("go")
    assert agent.model.requests == []


def test_over_tls_with_a_token(new_agent, start_host, tmp_path):
    cert, key, tokens = (tmp_path / name for name in ("cert", "key", "tokens"))
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*NEW_CERTIFICATE.split(), *names], check=True, capture_output=True)
    tokens.write_text(json.dumps({"ada": "a" * 16, "portal": "p" * 16}))
    _, address = start_host("--tls-cert", cert, "--tls-key", key, "--tokens-file", tokens, "--trust", "portal")
    trusting = grpc.ssl_channel_credentials(cert.read_bytes())

    def call(token, credentials=trusting, **caller):
        agent = new_agent(paying(1), "done", plugin=HookbusPlugin(address, token=token, credentials=credentials))
        try:
            agent("go", invocation_state={"hookbus": {"attributes": {"frozen": True}, **caller}})
        except HostError as error:
            assert agent.model.requests == []
            return error.code
        return results(agent)[0]

    assert call("a" * 16 + "\r\n") == "Frozen: ada"
    assert call("p" * 16, identity="bob") == "Frozen: bob"
    assert call("a" * 16, identity="bob") == "forbidden"
    assert call("wrong") == call(None) == "unauthenticated"
    assert call("a" * 16, None) == call("a" * 16, grpc.ssl_channel_credentials()) == "unavailable"
    with pytest.raises(SetupError, match="Give the token alone"):
        call("\ufeff" + "a" * 16)


def test_a_frozen_service_fails_the_call_and_the_agent_goes_on_after_it(new_agent, start_host, paid):
    host, address = start_host()
    newcomer = new_agent("done", plugin=HookbusPlugin(address.replace("127.0.0.1", "localhost")))
    agent = new_agent(paying(1), "done", plugin=HookbusPlugin(address))
    with ThreadPoolExecutor() as threads:
        calls = []

        def freeze(_: hooks.BeforeToolCallEvent):
            host.send_signal(signal.SIGSTOP)
            calls.append(threads.submit(newcomer, "go"))

        agent.add_hook(freeze)
        try:
            errors = [threads.submit(agent, "go").exception(60), calls[0].exception(60)]
        finally:
            host.send_signal(signal.SIGCONT)
    assert [type(error) for error in errors] == [HostError, HostError]
    assert (paid, newcomer.model.requests) == ([], [])
    assert str(agent("again")) == "done\n"


def test_a_restart_loses_no_pause_and_lets_no_approval_count_twice(new_agent, start_host, paid):
    host, address = start_host()
    plugin = HookbusPlugin(address)

    def restart():
        nonlocal host
        host.kill()
        host.wait()
        host, _ = start_host("--port", address.rpartition(":")[2])
        grpc.channel_ready_future(plugin._connection.channel).result(30)

    agent = new_agent(paying(500), "done", "done", plugin=plugin)
    paused = agent("go")
    restart()
    agent.add_hook(lambda _: restart(), hooks.AfterToolCallEvent)
    with pytest.raises(HostError):
        agent(answers(paused))
    with pytest.raises((ValueError, HostError)):
        agent(answers(paused))
    assert (str(agent("Well?")), paid) == ("done\n", [500])
    assert "may have run" in results(agent)[0]
