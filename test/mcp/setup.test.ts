import { mcpTools } from 'hookbus/mcp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stillRunning } from '../cli/support.js';
import { call, FILESYSTEM, faultyServer, open } from './support.js';

const named = (...names) => faultyServer({ tools: names.map((name) => ({ name })) });
const namesOf = (tools) => tools.map(({ spec }) => spec.name);
const failure = (says) => ({ name: 'SetupError', message: expect.stringMatching(says) });

test("every page of tools gets legal names, and a call goes out under the server's name", async () => {
  const long = 'x'.repeat(70);
  const server = named('files.read', 'größe/2', `${long}a`, `${long}b`, 'constructor');
  const tools = await open({ ...server.options, prefix: 'a_' });
  const shortened = expect.stringMatching(/^a_x{53}_[\da-f]{8}$/);
  expect(namesOf(tools)).toEqual(['a_files_read', 'a_gr__e_2', shortened, shortened, 'a_constructor']);
  await call(tools, 'a_files_read');
  expect(server.received('tools/call')[0].params.name).toBe('files.read');
});

test('names that clash are refused until one is renamed', async () => {
  const server = named('a.b', 'a_b');
  await expect(mcpTools(server.options)).rejects.toMatchObject(failure(/"a.b" and "a_b".*rename/));
  expect(stillRunning(server.pids())).toEqual([]);
  expect(namesOf(await open({ ...server.options, rename: { 'a.b': 'dotted' } }))).toEqual(['dotted', 'a_b']);
});

test('include and exclude choose tools, and refuse a name that the server lacks', async () => {
  const { options } = named('read', 'write', 'delete');
  expect(namesOf(await open({ ...options, include: ['read', 'write'], exclude: ['write'] }))).toEqual(['read']);
  await expect(mcpTools({ ...options, exclude: ['delte'] })).rejects.toMatchObject(failure(/"delte".*"delete"/));
});

test("a schema that can't be checked is refused, with the way around it", async () => {
  const { options } = faultyServer({ tools: [{ name: 'odd', inputSchema: { type: 'object', $ref: '#/nowhere' } }] });
  await expect(mcpTools(options)).rejects.toMatchObject(failure(/exclude: \["odd"\]/));
});

test('the server gets the variables that it is given, and none of our secrets', async () => {
  vi.stubEnv('OPENAI_API_KEY', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const tools = await open({ ...faultyServer().options, env: { ITS_KEY: 'given' } });
  const { json } = (await call(tools, 'do', { act: 'env' })).content[0];
  expect(json).toMatchObject({ ITS_KEY: 'given', PATH: process.env.PATH });
  expect(Object.keys(json).filter((name) => /^(AWS|OPENAI|NATS|HOOKBUS)/.test(name))).toEqual([]);
});

test.for([
  [{ command: 'no-such-program --flag' }, /ENOENT.*on the PATH.*in args/],
  [{ command: process.execPath, cwd: '/no/such/folder' }, /folder doesn't exist/],
  [{ command: process.execPath, args: [FILESYSTEM, '/no/such/folder'] }, /exited with code 1.*last wrote.*no\/such/s],
  [{ command: 'sh', args: ['-c', 'printf "\\033[31mNo key\\007" >&2; exit 2'] }, /code 2.*wrote:\n {2}No key$/],
  [{ command: 'sleep', args: ['60'], startTimeoutMs: 100 }, /no answer within startTimeoutMs \(100\)/],
  [{ command: 'sh', env: { TOKEN: undefined } }, /environment variable.*env\.TOKEN/s],
  [{ command: 'sh', url: 'http://127.0.0.1/mcp' }, /"command"/],
  [{ url: 'localhost:3000' }, /http or https URL/],
  [{ url: 'http://me:secret@127.0.0.1/mcp' }, /no login in the URL/],
  [{}, /command that starts the server, or else a url/],
])('a start that fails says why: %j', async ([options, says]) => {
  await expect(mcpTools(options)).rejects.toMatchObject(failure(says));
});

test("an error names the program that a launcher starts, and none of that program's arguments", async () => {
  const { message } = await open({ command: 'node', args: ['no/such-server.js', 'secret'] }).catch((error) => error);
  expect(message).toMatch(/^The MCP server "node no\/such-server.js" did not start/);
  expect(message).not.toContain('secret');
});
