import { rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stillRunning } from '../cli/support.js';
import { call, faultyServer, open, scratchFolder } from './support.js';

test.for([
  ['die', /exited with code 3/, 2],
  ['flood', /more than 32 MiB/, 2],
  ['freeze', /no answer within 1000 ms/, 2],
  ['babble', /no answer within 1000 ms/, 2],
  ['ignore', /no answer within 1000 ms/, 1],
])('a server told to %s gives an error, gets the call once, and serves the next ones', async ([act, says, starts]) => {
  const server = faultyServer();
  const tools = await open({ ...server.options, timeoutMs: says.source.includes('1000') ? 1000 : undefined });
  const { status, text } = await call(tools, 'do', { act });
  expect(status).toBe('error');
  expect(text).toMatch(says);
  expect(text).toContain('may or may not have run');

  const next = await Promise.all([1, 2, 3].map(() => call(tools, 'do')));
  expect(next.map((result) => result.text)).toEqual(['done', 'done', 'done']);
  expect(server.received('tools/call').filter(({ params }) => params.arguments.act)).toHaveLength(1);
  expect(server.pids()).toHaveLength(starts);
  expect(stillRunning(server.pids())).toHaveLength(1);
});

test('an answer of the wrong shape is an error that does not repeat it', async () => {
  const tools = await open(faultyServer().options);
  const { text } = await call(tools, 'do', { result: { content: [{ type: 'secret' }] } });
  expect(text).toBe(
    'The call to the MCP server failed: its answer was not valid MCP. The tool may or may not have run.',
  );
  expect((await call(tools, 'do')).text).toBe('done');
});

test("when it can't be started again, the model hears that and the operator hears why", async () => {
  const cwd = scratchFolder();
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const tools = await open({ ...faultyServer().options, cwd });
  await call(tools, 'do', { act: 'die' });
  rmSync(cwd, { recursive: true });
  expect((await call(tools, 'do')).text).toMatch(/did not start again\. The tool did not run/);
  expect(warn.mock.calls[0][0]).toContain(`${cwd} doesn't exist`);
});

test('an abort cancels the call on the server, which goes on serving', async () => {
  const server = faultyServer();
  const tools = await open(server.options);
  const stop = new AbortController();
  const calling = call(tools, 'do', { act: 'ignore' }, { signal: stop.signal });
  await expect.poll(() => server.received('tools/call')).toHaveLength(1);
  stop.abort();
  await expect(calling).rejects.toMatchObject({ name: 'AbortError' });
  expect((await call(tools, 'do')).text).toBe('done');
  expect(server.received('notifications/cancelled')).toHaveLength(1);
  expect(server.pids()).toHaveLength(1);
});

test('close ends open calls and a stubborn server with its helper, and starts nothing again', async () => {
  const server = faultyServer({ stubborn: true });
  const tools = await open(server.options);
  const calling = call(tools, 'do', { act: 'ignore' });
  await expect.poll(() => server.received('tools/call')).toHaveLength(1);
  await tools.close();
  expect((await calling).status).toBe('error');
  expect((await call(tools, 'do')).text).toContain('it has been closed');
  expect(server.pids()).toHaveLength(2);
  await expect.poll(() => stillRunning(server.pids())).toEqual([]);
});
