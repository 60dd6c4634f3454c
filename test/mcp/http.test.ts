import { mcpTools } from 'hookbus/mcp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startNode } from '../support/processes.js';
import { call, open } from './support.js';

const SLOW = ['trigger-long-running-operation', { duration: 600, steps: 1 }] as const;

async function serve(port = '0') {
  const server = startNode(['test/mcp/fixtures/http-server.js', port]);
  onTestFinished(() => server.stop());
  const [, taken] = await server.waitFor(/port (\d+)\./);
  const options = { url: `http://127.0.0.1:${taken}/mcp?key=secret`, headers: { Authorization: 'Bearer key' } };
  return { ...server, port: taken, options };
}

const echo = async (tools) => (await call(tools, 'echo', { message: 'hi' })).text;

test("the reference server's text, images, resources and structured content arrive, and close ends the session", async () => {
  const server = await serve();
  const tools = await open(server.options);
  const kindsOf = async (name, input) => (await call(tools, name, input)).content.flatMap(Object.keys);
  expect(await echo(tools)).toBe('Echo: hi');
  expect(await kindsOf('get-tiny-image')).toEqual(['text', 'image', 'text']);
  expect(await kindsOf('get-structured-content', { location: 'Chicago' })).toEqual(['json']);
  expect(await kindsOf('get-resource-links', { count: 1 })).toEqual(['text', 'json']);
  expect((await call(tools, 'get-resource-reference', { resourceType: 'Blob' })).text).toContain('base64 blob created');
  await tools.close();
  await server.waitFor(/goodbye/);
});

test('a wrong login or a server that is down says so, without the rest of the URL', async () => {
  const server = await serve();
  const { options } = server;
  await expect(mcpTools({ url: options.url })).rejects.toThrow(/:\d+ did not start.*401.*login in headers/);
  await server.stop();
  await expect(mcpTools(options)).rejects.toThrow(/:\d+ did not start.*connection failed.*is running/);
});

test('a server that dies in a call fails it at once, and its successor is not sent that call', async () => {
  const first = await serve();
  const tools = await open({ ...first.options, timeoutMs: 600_000 });
  const calling = call(tools, ...SLOW);
  await first.waitFor(/tools\/call/);
  await first.stop();
  expect((await calling).text).toContain('may or may not have run');

  const second = await serve(first.port);
  expect(await echo(tools)).toBe('Echo: hi');
  await second.waitFor(/tools\/call echo/);
  expect(second.printed.stdout).not.toContain(SLOW[0]);
});

test('a session that was forgotten in a quiet time is replaced before the call', async () => {
  const first = await serve();
  const tools = await open(first.options);
  await first.stop();
  await serve(first.port);
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 60_000);
  onTestFinished(() => clock.mockRestore());
  expect(await echo(tools)).toBe('Echo: hi');
});

test('a program ends without close, even after a call that timed out', async () => {
  const { options } = await serve();
  const program = startNode([
    '--input-type=module',
    '-e',
    `import { mcpTools } from 'hookbus/mcp';
    const [slow] = await mcpTools(${JSON.stringify({ ...options, include: [SLOW[0]], timeoutMs: 300 })});
    await slow.run(${JSON.stringify(SLOW[1])}, { signal: new AbortController().signal }).catch((e) => console.log(e.message));`,
  ]);
  onTestFinished(() => program.stop());
  expect(await program.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('no answer within 300 ms') });
});
