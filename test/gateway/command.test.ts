import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { childrenOf, expectShortFailure, stillRunning } from '../cli/support.js';
import { FILESYSTEM } from '../mcp/support.js';
import { HOOKBUS_BIN, startHookbus, startNode } from '../support/processes.js';
import { INFO, textOf } from './support.js';

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'hookbus-gateway-')));
const at = (name) => join(folder, name);
const FILES = ['--', process.execPath, FILESYSTEM, folder];
const YES = { action: 'accept', content: { approve: true } };
const TOKENS = { ann: 'a'.repeat(32), bob: 'b'.repeat(32) };
const cleanUps = [];
let env;
let worker;

beforeAll(async () => {
  writeFileSync(at('note.txt'), 'Mail ann@example.com');
  writeFileSync(at('.env'), 'KEY=1');
  writeFileSync(at('tokens.json'), JSON.stringify(TOKENS));
  const nats = await startNats();
  cleanUps.push(() => nats.stop());
  env = { NATS_URL: nats.url, AUDIT_FILE: at('audit.jsonl') };
  worker = start(['worker', 'test/gateway/fixtures/guards.ts']);
  await worker.waitFor(/(?:"ready"[^]*){7}/);
});

afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
  rmSync(folder, { recursive: true });
});

function start(args, moreEnv = {}) {
  const started = startHookbus(args, { env: { ...env, ...moreEnv } });
  cleanUps.push(() => started.stop());
  return started;
}

async function connect(client, transport) {
  cleanUps.push(() => client.close());
  await client.connect(transport);
  return client;
}

const ASKABLE = { capabilities: { elicitation: {} } };
const GENERATIONS = [
  { sdk: '1', newClient: () => new OldClient(INFO, ASKABLE), Stdio: OldStdio, elicit: ElicitRequestSchema },
  { sdk: '2', newClient: () => new Client(INFO, ASKABLE), Stdio: StdioClientTransport, elicit: 'elicitation/create' },
];
const overStdio = [];

describe.each(GENERATIONS)('over stdio, with version $sdk of the SDK', ({ sdk, newClient, Stdio, elicit }) => {
  const client: any = newClient();
  const call = (name, input) => client.callTool({ name, arguments: input });
  function answering(...answers) {
    const asked = [];
    client.setRequestHandler(elicit, ({ params }) => answers[asked.push(params.message) - 1]);
    return asked;
  }
  beforeAll(async () => {
    const args = [HOOKBUS_BIN, 'mcp', '--require', 'tool-policy', '--attribute', `user=u${sdk}`, ...FILES];
    overStdio.push(await connect(client, new Stdio({ command: process.execPath, args, env, stderr: 'ignore' })));
  });

  test('a hidden tool is not run, even before the list is read, and is not listed', async () => {
    const result = await call('move_file', { source: at('note.txt'), destination: at('moved.txt') });
    expect([textOf(result), existsSync(at('moved.txt'))]).toEqual(['There is no tool named "move_file".', false]);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).not.toContain('move_file');
    expect(tools.find(({ name }) => name === 'read_text_file')).toMatchObject({ annotations: { readOnlyHint: true } });
  });

  test('both copies of a result are redacted, and the client accepts it', async () => {
    expect(await call('read_text_file', { path: at('note.txt') })).toEqual({
      content: [{ type: 'text', text: 'Mail [EMAIL]' }],
      structuredContent: { content: 'Mail [EMAIL]' },
    });
    expect(textOf(await call('read_text_file', { path: at('bob@example.com') }))).not.toContain('bob@');
  });

  test('a policy denies a call, and the audit log says so', async () => {
    const result = await call('read_text_file', { path: at('.env') });
    expect([result.isError, textOf(result)]).toEqual([true, 'Off limits']);
    const lines = () => readFileSync(env.AUDIT_FILE, 'utf8').trim().split('\n');
    const entry = { type: 'AfterToolCall', agent: 'mcp', outcome: 'cancelled', attributes: { user: `u${sdk}` } };
    await expect.poll(() => lines().map((line) => JSON.parse(line))).toContainEqual(expect.objectContaining(entry));
  });

  test('a rate limit counts by the attributes of the flags', async () => {
    const results = [];
    for (let count = 0; count < 3; count++) results.push(await call('get_file_info', { path: at('note.txt') }));
    expect(results.map(({ isError = false }) => isError)).toEqual([false, false, true]);
    expect(textOf(results[2])).toContain('rate limit');
  });

  test('a yes holds once, and anything else is a no', async () => {
    const input = { path: at(`new-${sdk}.txt`), content: 'Hello' };
    const noes = [{ action: 'decline' }, { action: 'cancel' }, { action: 'accept', content: { approve: false } }];
    const asked = answering(YES, ...noes);
    await call('write_file', input);
    expect(readFileSync(input.path, 'utf8')).toBe('Hello');
    rmSync(input.path);
    for (const _ of noes) expect((await call('write_file', input)).isError).toBe(true);
    const question = `tool-policy asks: Write this file?\n\nTool: write_file\nInput: ${JSON.stringify(input)}`;
    expect([asked, existsSync(input.path)]).toEqual([Array(4).fill(question), false]);
  });

  test("a rule that needs another approver refuses the caller's yes", async () => {
    answering(YES);
    expect(textOf(await call('create_directory', { path: at('new') }))).toContain('may not approve');
    expect(existsSync(at('new'))).toBe(false);
  });
});

describe('on a port', () => {
  const login = (name) => ({ requestInit: { headers: { authorization: `Bearer ${TOKENS[name]}` } } });
  const sum = { name: 'get-sum', arguments: { a: 1, b: 2 } };
  let serverUrl;
  let url;
  beforeAll(async () => {
    const server = startNode(['test/mcp/fixtures/http-server.js', '0']);
    cleanUps.push(() => server.stop());
    serverUrl = `http://127.0.0.1:${(await server.waitFor(/port (\d+)\./))[1]}/mcp`;
    const flags = ['--port', '0', '--tokens-file', at('tokens.json')];
    const gateway = start(['mcp', ...flags, serverUrl], { HOOKBUS_MCP_AUTHORIZATION: 'Bearer key' });
    url = new URL((await gateway.waitFor(/"url":"(.+?)"/))[1]);
  });

  test("a token gives the identity that hooks judge, and a session is its owner's alone", async () => {
    const annsTransport = new OldHttp(url, login('ann'));
    const ann = await connect(new OldClient(INFO), annsTransport);
    const negotiating = new Client(INFO, { versionNegotiation: { mode: 'auto' } });
    const bob = await connect(negotiating, new StreamableHTTPClientTransport(url, login('bob')));
    expect(textOf(await ann.callTool(sum))).toContain('is 3');
    expect(textOf(await bob.callTool(sum))).toContain('not allowed');

    const end = (headers) =>
      fetch(url, { method: 'DELETE', headers: { ...headers, 'mcp-session-id': annsTransport.sessionId } });
    const statuses = [];
    for (const options of [undefined, login('bob'), login('ann')])
      statuses.push((await end(options?.requestInit.headers)).status);
    expect(statuses).toEqual([401, 404, 200]);
  });

  test('it hears what a server at a URL sends between requests', async () => {
    const client = await connect(new Client(INFO), new StreamableHTTPClientTransport(url, login('ann')));
    const updated = new Promise((resolve) => client.setNotificationHandler('notifications/resources/updated', resolve));
    const uri = 'demo://resource/dynamic/text/1';
    await client.subscribeResource({ uri });
    await client.callTool({ name: 'toggle-subscriber-updates' });
    expect(await updated).toMatchObject({ params: { uri } });
  });

  test('a server that wants a login says how to give one', async () => {
    expectShortFailure(await start(['mcp', '--port', '0', serverUrl]).exited, /401.*HOOKBUS_MCP_AUTHORIZATION/);
  });

  test('sessions are limited, an idle one makes room, and SIGTERM ends their servers', async () => {
    const gateway = start(['mcp', '--port', '0', '--max-sessions', '1', ...FILES]);
    const ownUrl = new URL((await gateway.waitFor(/"url":"(.+?)"/))[1]);
    const open = (client) => connect(client, new StreamableHTTPClientTransport(ownUrl));
    const first = await open(new Client(INFO, ASKABLE));
    const asked = new Promise<any>((onAsked) =>
      first.setRequestHandler('elicitation/create', () => new Promise(onAsked)),
    );
    const writing = first.callTool({ name: 'write_file', arguments: { path: at('http.txt'), content: '' } });
    const answer = await asked;
    await expect(open(new Client(INFO))).rejects.toThrow('--max-sessions');
    answer(YES);
    await writing;
    await first.close();
    expect(existsSync(at('http.txt'))).toBe(true);

    const unaskable = new Client(INFO);
    await expect.poll(() => open(unaskable).then(Boolean, () => false)).toBe(true);
    const refused = await unaskable.callTool({ name: 'write_file', arguments: { path: at('never.txt'), content: '' } });
    expect([textOf(refused), existsSync(at('never.txt'))]).toEqual([expect.stringContaining("can't ask"), false]);

    const children = childrenOf(gateway.child.pid);
    expect(children).not.toEqual([]);
    expect((await gateway.stop('SIGTERM')).code).toBe(0);
    await expect.poll(() => stillRunning(children)).toEqual([]);
  });
});

test.for([
  [['--port', '0', '--host', '0.0.0.0', 'server'], /lacks TLS.* and authentication/],
  [['--tokens-file', 'tokens.json', 'server'], /--tokens-file is for the HTTP port/],
  [['--pass', 'tasks', 'server'], /Choose from instructions/],
  [['--env', 'NOT_SET=secret', 'server'], /--env names NOT_SET\. Set/],
  [['--attribute', 'hookbus.identity=ann', 'server'], /Only authentication sets/],
])('it refuses %j', async ([args, message]: any) => {
  expectShortFailure(await start(['mcp', ...args]).exited, message);
});

test("over stdio, a server that doesn't start is told to the client and to the operator", async () => {
  const gateway = start(['mcp', '--', process.execPath, '-e', 'console.error("No key"); process.exit(2)']);
  onTestFinished(() => void gateway.child.stdin.end());
  gateway.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: {} })}\n`);
  const ended = await gateway.exited;
  expectShortFailure(ended, /did not start: it exited with code 2\. Check.*No key/s);
  expect(JSON.parse(ended.stdout).error.message).toMatch(/exited with code 2\. Check[^\n]*$/);
});

test('over stdio, it ends with its input', async () => {
  const gateway = start(['mcp', ...FILES]);
  gateway.child.stdin.end();
  expect(await gateway.exited).toMatchObject({ code: 0, stdout: '' });
});

test("with the guard's replicas killed, no tool runs", async () => {
  await worker.stop();
  expect(overStdio).toHaveLength(2);
  for (const client of overStdio) {
    const edit = { path: at('note.txt'), edits: [{ oldText: 'Mail', newText: 'Call' }] };
    await expect(client.callTool({ name: 'edit_file', arguments: edit })).rejects.toMatchObject({
      data: { error: 'HookError', code: 'unavailable' },
    });
  }
  expect(readFileSync(at('note.txt'), 'utf8')).toBe('Mail ann@example.com');
});
