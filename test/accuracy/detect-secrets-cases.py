"""Prints the positive cases of detect-secrets' plugin tests as JSON. They are expressions, such as '…'.format(…)."""

import ast
import json
import re
import sys
from pathlib import Path

ALLOWED = (
    ast.Constant,
    ast.Name,
    ast.Tuple,
    ast.List,
    ast.BinOp,
    ast.JoinedStr,
    ast.FormattedValue,
    ast.Call,
    ast.Attribute,
    ast.keyword,
    ast.operator,
    ast.Load,
)


def evaluate(node, names):
    """The value of an expression that only puts strings together, and otherwise None."""
    for part in ast.walk(node):
        if not isinstance(part, ALLOWED) or (isinstance(part, ast.Attribute) and part.attr != "format"):
            return None
    try:
        return eval(compile(ast.Expression(node), "case", "eval"), {"__builtins__": {}}, names)
    except NameError:
        return None


def case_of(row):
    if not (isinstance(row, tuple) and len(row) == 2 and isinstance(row[0], str) and row[1]):
        return None
    text, expected = row
    if isinstance(expected, str):
        return {"text": text, "value": expected} if expected in text else None
    # Most cases say only that the line has a secret. It is taken to be the longest run of letters and digits.
    value = max(re.findall(r"[A-Za-z0-9]+", text), key=len, default="")
    is_real_looking = len(value) >= 12 and not re.search(r"(.)\1{5}", value)
    return {"text": text, "value": value} if is_real_looking else None


cases = {}
for path in sorted(Path(sys.argv[1], "tests/plugins").glob("*_test.py")):
    tree = ast.parse(path.read_text())
    names = {}
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            names[statement.targets[0].id] = evaluate(statement.value, names)
    for node in ast.walk(tree):
        case = isinstance(node, ast.Tuple) and case_of(evaluate(node, names))
        if case:
            cases[case["text"]] = case
print(json.dumps(list(cases.values())))
