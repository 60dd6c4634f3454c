import { mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { BeforeInvocationEvent, BeforeToolCallEvent, HookRegistry } from 'hookbus';
import { expect, test } from 'vitest';
import { agentWith, call, PLACES, scratchPath, useNats } from '../../test/rig.js';
import { AuditLog } from './audit-log.js';

const { place } = useNats();

const noPaying = {
  name: 'no-paying',
  registerHooks: (registry) => registry.addGuard(BeforeToolCallEvent, (event) => (event.cancel = 'MARKER')),
};

async function recordsIn(file, skip = 0) {
  await expect.poll(() => readFileSync(file, 'utf8')).toMatch(/"type":"AfterInvocation".*\n$/);
  return readFileSync(file, 'utf8')
    .split(/\r\n|[\n\r\u0085\u2028\u2029]/)
    .slice(skip, -1)
    .map((line) => JSON.parse(line));
}

test.each(PLACES)('%s: every event is logged in order, with decisions and no content', async (where) => {
  const file = scratchPath('audit.jsonl');
  const { agent } = agentWith(await place(where, new AuditLog({ file, attributes: ['user'] }), noPaying), [
    call('pay', { to: 'MARKER' }),
    'MARKER',
  ]);
  await agent.invoke('MARKER', { attributes: { user: 'ann', token: 'MARKER' } });

  const records = await recordsIn(file);
  expect(records.map(({ sequence }) => sequence)).toEqual(Array.from({ length: 14 }, (_, index) => index + 1));
  expect(records.find(({ type }) => type === 'BeforeToolCall')).toMatchObject({
    version: 1,
    agent: 'clerk',
    attributes: { user: 'ann' },
    tool: 'pay',
    decisions: [{ service: 'no-paying', outcome: 'cancelled' }],
  });
  expect(readFileSync(file, 'utf8')).not.toContain('MARKER');
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('by default its queue gets no content, and the log still says how the invocation ended', async () => {
  const file = scratchPath('audit.jsonl');
  const registry = new HookRegistry();
  registry.addHook(new AuditLog({ file }));
  expect(registry.hooks.map(({ spec }) => spec.content)).not.toContain(true);
  await agentWith({ hooks: [new AuditLog({ file })] }, ['ok']).agent.invoke('Go');
  expect((await recordsIn(file)).at(-1)).toMatchObject({ stopReason: 'end_turn', usage: {}, contentWithheld: false });
});

test.each([false, true])('a refused prompt is logged only on request: %s', async (withRefused) => {
  const file = scratchPath('audit.jsonl');
  const { agent } = agentWith({ hooks: [new AuditLog({ file, content: true, withRefused })] }, []);
  agent.hooks.addGuard(BeforeInvocationEvent, (event) => (event.cancel = true));
  await agent.invoke('MARKER');
  expect(JSON.stringify(await recordsIn(file)).includes('MARKER')).toBe(withRefused);
});

test('content is logged on request, and cannot forge a line', async () => {
  const file = scratchPath('audit.jsonl');
  const text = '"}\n{"type":"Forged"}\r\u2028\u0085\ud800';
  const image = { format: 'png', source: { bytes: new Uint8Array([1, 2, 3]) } };
  await agentWith({ hooks: [new AuditLog({ file, content: true })] }, ['ok']).agent.invoke([{ text }, { image }]);
  const records = await recordsIn(file);
  expect(records).toHaveLength(6);
  expect(records[0].content.messages[0].content).toEqual([
    { text },
    { image: { format: 'png', source: { bytes: { $bytes: 'AQID' } } } },
  ]);
});

test('it goes on after a cut line, closes an old file to others, and follows a rotation', async () => {
  const file = scratchPath('audit.jsonl');
  writeFileSync(file, '{"cut', { mode: 0o644 });
  const { agent } = agentWith({ hooks: [new AuditLog({ file })] }, ['ok', 'ok']);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await agent.invoke('Go');
  expect(await recordsIn(file, 1)).toHaveLength(6);
  renameSync(file, `${file}.1`);
  await agent.invoke('Go');
  expect(await recordsIn(file)).toHaveLength(6);
});

test('an event is acknowledged only once it is written', async () => {
  const file = scratchPath('audit.jsonl');
  const registry = new HookRegistry();
  registry.addHook(new AuditLog({ file }));
  const event = { id: 'e1', stepId: 's1', context: { attributes: {} }, fields: { timestamp: 0, decisions: [] } };
  const deliver = () => registry.hooks[0].run(event, new AbortController().signal);

  rmSync(file);
  mkdirSync(file);
  expect((await deliver()).failure.detail).toContain(`Can't write the audit log ${file}`);
  rmdirSync(file);
  expect(await deliver()).toEqual({ changes: {} });
  expect(JSON.parse(readFileSync(file, 'utf8'))).toMatchObject({ id: 'e1' });
});

test('a file that cannot be written stops start-up', () => {
  expect(() => new AuditLog({ file: scratchPath('missing/audit.jsonl') })).toThrow('Check that its folder exists');
});
