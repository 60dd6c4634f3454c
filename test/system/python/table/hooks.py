"""The hooks of every row of the behaviour table, in Python. Each row's checks stay in TypeScript."""

import json
import os
from pathlib import Path

import chains  # noqa: F401
import faults  # noqa: F401
import pauses  # noqa: F401
import streams  # noqa: F401
import writes  # noqa: F401
from support import ROWS, Probe

by_row = {name: providers(Probe(name)) for name, providers in ROWS.items()}
provider = [one for providers in by_row.values() for one in providers]
# Tells the test which row each provider is for.
Path(os.environ["ROWS_FILE"]).write_text(json.dumps([name for name, providers in by_row.items() for _ in providers]))
