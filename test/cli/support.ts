import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type ProcessOptions, startHookbus } from '../support/processes.js';

/** A directory outside any project, with these files and a `hookbus` that runs in it. Both end with the test. */
export function project(files: Record<string, string>, env: ProcessOptions['env'] = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'hookbus-cli-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);

  function start(args: string[], moreEnv: ProcessOptions['env'] = {}) {
    // Nothing listens on port 1, so no test reaches a NATS that it didn't start.
    const defaults = { NATS_URL: '127.0.0.1:1', FORCE_COLOR: undefined };
    const started = startHookbus(args, { cwd: dir, env: { ...defaults, ...env, ...moreEnv } });
    onTestFinished(async () => {
      await started.stop();
    });
    return started;
  }
  return { dir, start, run: (...args: Parameters<typeof start>) => start(...args).exited };
}

/** The source of a provider, given the body of its `registerHooks`. */
export function providerFile(name: string, body = 'registry.addGuard(events.BeforeToolCallEvent, () => {});'): string {
  return `import * as events from 'hookbus';\nexport default { name: '${name}', registerHooks(registry) { ${body} } };`;
}

export function expectShortFailure(result: { code: number; stderr: string }, message: RegExp | string): void {
  expect(result.stderr).toMatch(message);
  expect(result.stderr).not.toMatch(/^\s+at /m);
  expect(result.code).toBe(1);
}

/** Those that still run. One that has ended but was not yet reaped doesn't count. */
export function stillRunning(pids: readonly (string | number)[]): string[] {
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=,pid=,args=', '-p', pids.join(',')], { encoding: 'utf8' });
  if (error) throw error;
  return stdout.split('\n').filter((line) => /^\s*[^Z\s]/.test(line));
}

export function childrenOf(pid: number | undefined): string[] {
  const { stdout } = spawnSync('ps', ['-A', '-o', 'ppid=,pid='], { encoding: 'utf8' });
  return [...stdout.matchAll(new RegExp(`^ *${pid} +(\\d+)$`, 'gm'))].map(([, child]) => child as string);
}
