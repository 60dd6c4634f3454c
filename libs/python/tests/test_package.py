import json
import re
from pathlib import Path

LIBRARY = Path(__file__).parent.parent


def test_has_the_version_of_the_npm_package():
    shipped = json.loads((LIBRARY / "../../package.json").read_text())["version"]
    assert re.search(r'^version = "(.+)"', (LIBRARY / "pyproject.toml").read_text(), re.MULTILINE)[1] == shipped
