import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { BeforeToolCallEvent } from 'hookbus';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { fire } from './fire.js';

const guard = (run) => ({ name: 'policy', registerHooks: (hooks) => hooks.addGuard(BeforeToolCallEvent, run) });
const forgetting = (check, act) => guard((event) => void check().then(() => act(event)));
const refuse = (event) => (event.cancel = 'No');

beforeEach(() => void vi.spyOn(process, 'emitWarning').mockImplementation(() => {}));
afterEach(() => void vi.restoreAllMocks());

async function askServer(): Promise<string> {
  const server = createServer((_request, response) => setTimeout(() => response.end('no'), 30));
  onTestFinished(() => server.close().closeAllConnections());
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return (await fetch(`http://127.0.0.1:${server.address().port}`)).text();
}

test.for([
  ['a timer', () => delay(400)],
  ['a file', () => readFile(import.meta.filename)],
  ['a server', askServer],
  ['a program', () => promisify(execFile)(process.execPath, ['--version'])],
])('the first test of a guard that does not await %s fails', async ([, check]) => {
  await expect(fire(forgetting(check, refuse), BeforeToolCallEvent)).rejects.toMatchObject({
    code: 'invalid',
    message: expect.stringMatching(/set cancel after it had returned.*await/),
  });
});

test.for([
  ['passes the call', (event) => (event.cancel = false)],
  ['asks', (event) => event.interrupt({ name: 'approve' })],
])('so does that of one that %s too late', async ([, act]) => {
  const late = guard((event) => void setTimeout(() => act(event), 10));
  const result = await fire(late, BeforeToolCallEvent, {}, { expectFailure: true });
  expect(result).toMatchObject({ outcome: 'failed', failure: { code: 'invalid' } });
});

test('work that goes on in the background and writes nothing is no failure, and its guard runs once', async () => {
  const seen = [];
  const logging = guard((event) => {
    void delay(10).then(() => seen.push(event.type));
    void new Promise(() => {});
  });
  expect((await fire(logging, BeforeToolCallEvent)).outcome).toBe('passed');
  expect(seen).toEqual(['BeforeToolCall']);
});

test('the first test of a callback that edits inside a field too late fails', async () => {
  const scrub = ({ toolUse: { input } }) => void delay(10).then(() => (input.secret = '[X]'));
  const redactor = { name: 'privacy', registerHooks: (hooks) => hooks.addCallback(BeforeToolCallEvent, scrub) };
  await expect(fire(redactor, BeforeToolCallEvent)).rejects.toThrow(/edited toolUse after it had returned.*await/);
});
