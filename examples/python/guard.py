"""A hookbus guard in Python, with only the standard library.

    python3 guard.py 8080
    hookbus bridge http://127.0.0.1:8080/ --name sql-guard --event BeforeToolCall --tool run_sql

With HOOKBUS_BRIDGE_AUTHORIZATION set for both, it answers only the bridge.
"""

import hmac
import json
import os
import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

AUTHORIZATION = os.environ.get("HOOKBUS_BRIDGE_AUTHORIZATION", "")


def judge(event: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields to change: none, a veto, or a question for a person."""
    sql = str(event["toolUse"]["input"].get("sql", ""))
    if re.search(r"drop\s+table", sql, re.IGNORECASE):
        return {"cancel": "Schema changes are not allowed"}
    if re.search(r"delete\s+from", sql, re.IGNORECASE):
        answers = event.get("answers", {})
        if "approve-delete" not in answers:
            return {"interrupt": {"name": "approve-delete", "reason": sql}}
        if answers["approve-delete"] is not True:
            return {"cancel": "The deletion was declined"}
    return {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # Headers and body are written apart, and the body would wait 40 ms for an acknowledgement.
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        given = self.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), AUTHORIZATION.encode()):
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(judge(event)).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8080), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
