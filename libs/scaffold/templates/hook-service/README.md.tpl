# {{name}}

A hookbus service. Its hooks are in `src/hooks.ts`.

```sh
npm install
npm test                                        # checks the types, then runs src/*.test.ts
npx hookbus record traffic.jsonl --limit 1000   # saves events from the bus at NATS_URL
npx hookbus replay traffic.jsonl src/hooks.ts   # shows what these hooks would have done differently
npm start                                       # enforces them on every agent on that bus
```

Once started, the hooks stay registered, and fail closed while no worker runs. `npx hookbus remove {{name}}` takes them
off the bus.

`{{tarball}}` is the hookbus that made this project. Commit it. To upgrade, run `npm ci && npm pack` in a newer
hookbus, put the result in `vendor/`, and `npm install` that file.
