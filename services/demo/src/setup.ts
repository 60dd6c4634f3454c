import { fileURLToPath } from 'node:url';

/** The source files, as a user would run them: they need no build. */
export const source = (name: string) => fileURLToPath(new URL(`../src/${name}.ts`, import.meta.url));

export const example = (name: string) => source(`example/${name}`);

export const WORKERS = ['privacy', 'privacy', 'policy', 'stopwatch', 'limiter', 'audit'].map((name) =>
  example(`hooks/${name}`),
);

/** These are meant for the user's own agent, and would change what the demo's does. */
export function forgetAgentVariables(): void {
  for (const name of ['MODEL', 'REQUIRE', 'ALLOW', 'HOST']) delete process.env[`HOOKBUS_${name}`];
}
