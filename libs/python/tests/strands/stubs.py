"""Generates the code for host.proto. Run it after a change to that file, and commit what it writes."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[4]


def generate(folder):
    plugin = Path(sys.executable).with_name("protoc-gen-mypy")
    # Under the package's own path, which no other program's host.proto can have.
    mapping = f"--proto_path=hookbus/strands={ROOT / 'proto/hookbus/v1'}"
    outputs = [f"--python_out={folder}", f"--mypy_out=quiet:{folder}", f"--plugin={plugin}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", mapping, *outputs, "hookbus/strands/host.proto"], check=True
    )


if __name__ == "__main__":
    generate(ROOT / "libs/python")
