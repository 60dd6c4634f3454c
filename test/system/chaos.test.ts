import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { skipOnOldNats } from '../support/old-nats.js';
import { ROOT, startNode, startProcess } from '../support/processes.js';

skipOnOldNats();

beforeAll(async () => {
  const { code, stdout } = await startProcess(join(ROOT, 'node_modules/.bin/tsc'), ['-b', 'test/chaos']).exited;
  if (code !== 0) throw new Error(stdout);
});

function startChaos(...faults: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'hookbus-chaos-test-'));
  const args = ['test/chaos/dist/main.js', '--json', '--invocations', '1', '--rate', '15', '--faults', ...faults];
  const chaos = startNode(args, { env: { TMPDIR: folder } });
  onTestFinished(async () => {
    await chaos.stop('SIGTERM');
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });
  return { ...chaos, folder };
}

async function processes() {
  const { stdout } = await startProcess('ps', ['-A', '-o', 'pid=,ppid=,stat=']).exited;
  return [...stdout.matchAll(/(\d+) +(\d+) +(\w)/g)]
    .map(([, pid, parent, state]) => ({ pid: Number(pid), parent: Number(parent), state }))
    .filter(({ state }) => state !== 'Z');
}

test('no promise is broken while workers, a new release, agents and a NATS node die', async () => {
  const faults = ['kill-worker', 'crash-roll-out', 'kill-agent', 'lose-leader', 'cut-connections'];
  const { code, stdout, stderr } = await startChaos(...faults).exited;

  expect(stdout || stderr).toMatch(/^\{/);
  const { violations, episodes, totals } = JSON.parse(stdout);
  expect({ code, violations }).toEqual({ code: 0, violations: [] });
  expect(episodes).toHaveLength(faults.length);
  // With none of one of these, there would have been nothing to judge.
  expect(Object.values(totals)).not.toContain(0);
});

test('an agent that leaves the policy out is caught', async () => {
  const { code, stdout } = await startChaos('planted-bypass').exited;

  const rules = new Set(JSON.parse(stdout).violations.map(({ rule }) => rule));
  // That agent asks nobody either, but it doesn't always get a call that needs a manager.
  rules.delete('unapproved call ran');
  expect({ code, rules }).toEqual({ code: 1, rules: new Set(['refused call ran', 'unjudged call ran']) });
});

test('an agent that leaves the masker out is caught', async () => {
  const { code, stdout } = await startChaos('planted-leak').exited;

  const { violations } = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(violations).toContainEqual({ rule: 'secret leaked', detail: expect.stringContaining('the client of') });
});

test('Ctrl-C leaves nothing behind, not even a frozen process', async () => {
  const chaos = startChaos('freeze-agent');
  const children = async () => (await processes()).filter(({ parent }) => parent === chaos.child.pid);
  const states = async () => (await children()).map(({ state }) => state);
  await expect.poll(states, { timeout: 120_000, interval: 250 }).toContain('T');
  const pids = (await children()).map(({ pid }) => pid);

  expect((await chaos.stop('SIGINT')).code).toBe(130);
  await expect.poll(async () => (await processes()).filter(({ pid }) => pids.includes(pid))).toEqual([]);
  await expect.poll(() => readdirSync(chaos.folder)).toEqual([]);
});
