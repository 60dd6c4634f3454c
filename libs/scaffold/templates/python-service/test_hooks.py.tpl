from hookbus import BeforeToolCallEvent
from hookbus.testing import fire

from hooks import provider


def run_sql(sql):
    return fire(provider, BeforeToolCallEvent, {"tool_use": {"name": "run_sql", "input": {"sql": sql}}})


def test_refuses_to_drop_a_table():
    result = run_sql("DROP TABLE users")
    assert result.outcome == "cancelled"
    assert result.event.cancel == "Schema changes are not allowed"


def test_lets_a_query_through():
    assert run_sql("SELECT count(*) FROM users").outcome == "passed"
