# {{name}}

A hookbus service. Its hooks are in `hooks.py`. It needs Python 3.10 or later, and Node.js for the worker.

```sh
npm install
python3 -m venv .venv && . .venv/bin/activate
pip install -r requirements-dev.txt
pytest
npx hookbus record traffic.jsonl --limit 1000   # saves events from the bus at NATS_URL
npx hookbus replay traffic.jsonl hooks.py       # shows what these hooks would have done differently
npm start                                       # enforces them on every agent on that bus
```

The worker runs the `python3` on the PATH, so activate the environment that has your packages, or set `HOOKBUS_PYTHON`.

Once started, the hooks stay registered, and fail closed while no worker runs. `npx hookbus remove {{name}}` takes them
off the bus.

`{{tarball}}` is the hookbus that made this project. Commit it. To upgrade, run `npm ci && npm pack` in a newer
hookbus, put the result in `vendor/`, `npm install` that file, and run `pip install` again.
