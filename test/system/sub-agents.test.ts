import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startNats } from 'hookbus/testing';
import { test } from 'vitest';
import { approval, connect } from '../service/client.js';
import { startHookbus } from '../support/processes.js';

test("a sub-agent's write through MCP is approved after every process has restarted, and nothing runs twice", async ({
  expect,
  onTestFinished,
}) => {
  const nats = await startNats();
  const [FILES, logs] = ['files', 'logs'].map((name) => realpathSync(mkdtempSync(join(tmpdir(), `hookbus-${name}-`))));
  const JOURNAL = join(logs, 'journal');
  onTestFinished(async () => {
    await nats.stop();
    for (const folder of [FILES, logs]) rmSync(folder, { recursive: true });
  });
  writeFileSync(join(FILES, 'notes.txt'), 'Sales rose by 4%.');

  function start(...args: string[]) {
    const started = startHookbus(args, { env: { NATS_URL: nats.url, FILES, JOURNAL } });
    onTestFinished(() => started.stop());
    return started;
  }
  async function startAll() {
    const worker = start('worker', 'test/system/sub-agents/policy.ts');
    const agent = start('agent', 'test/system/sub-agents/lead.ts', '--port', '0', '--require', 'tool-policy');
    const [[, address]] = await Promise.all([agent.waitFor(/"address":"(.+?)".*listening/), worker.waitFor(/"ready"/)]);
    const client = connect(address);
    onTestFinished(client.close);
    return { worker, agent, client, address };
  }

  const before = await startAll();
  const paused = await before.client.invoke({ prompt: 'Report', sessionId: 's', attributes: { user: 'ann' } });
  expect(paused.error ?? paused.result).toMatchObject({
    stopReason: 'interrupt',
    interrupts: [
      {
        name: 'writing',
        subAgent: 'writer',
        toolUses: [{ name: 'write_file', inputJson: expect.stringContaining('summary.txt') }],
      },
    ],
  });
  expect(readdirSync(FILES)).toEqual(['notes.txt']);

  await Promise.all([before.worker.stop('SIGKILL'), before.agent.stop('SIGKILL')]);
  await nats.restart();
  // If either agent read again, it would report this.
  writeFileSync(join(FILES, 'notes.txt'), 'Edited since.');
  writeFileSync(join(FILES, 'later.txt'), '');
  const { client, address } = await startAll();
  const [interrupt] = paused.result.interrupts;
  expect((await client.get('s')).all('interrupt')).toEqual([interrupt]);
  const show = (...flags) => start('sessions', 'show', 's', '--address', address, ...flags).exited;
  const [shown, asJson] = await Promise.all([show(), show('--json')]);
  expect(shown.stdout + shown.stderr).toContain('The sub-agent writer wants to call:\n  write_file');
  expect(JSON.parse(asJson.stdout).interrupts).toMatchObject([{ subAgent: 'writer' }]);

  const answer = { sessionId: 's', answers: [approval(interrupt.id)], attributes: { user: 'eve', role: 'editor' } };
  const { result, error } = await client.resume(answer);
  expect((error?.details ?? result.text).split('\n')).toEqual([
    '[FILE] notes.txt',
    'Sales rose by 4%.',
    'This call to move_file is not allowed.',
    expect.stringContaining('Successfully wrote'),
  ]);
  expect(readFileSync(join(FILES, 'summary.txt'), 'utf8')).toBe('Sales are up.');
  expect((await client.resume(answer)).error.details).toContain('answered already');
  expect(readFileSync(JOURNAL, 'utf8').trim().split('\n').sort()).toEqual([
    'lead list_directory ok for ann',
    'lead writer interrupted for ann',
    'lead writer ok for ann',
    'writer move_file cancelled for ann',
    'writer read_text_file ok for ann',
    'writer write_file interrupted for ann',
    'writer write_file ok for ann',
  ]);
});
