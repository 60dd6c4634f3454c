import { AfterModelCallEvent, BeforeInvocationEvent, BeforeToolCallEvent, textOf } from 'hookbus';
import { connectBus } from 'hookbus/bus';
import { serveAgent } from 'hookbus/server';
import { freePort, startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { startHookbus } from '../support/processes.js';
import approvals from './fixtures/approvals.js';
import clerk from './fixtures/clerk.js';
import { provider } from './in-process.js';

const policy = provider('policy', (hooks) => {
  hooks.addGuard(BeforeToolCallEvent, (event) => void (event.cancel = 'Keep \x1b[2Jit'), {
    name: 'keep',
    tools: ['shred'],
  });
  hooks.addGuard(BeforeInvocationEvent, (event) => {
    if (event.messages.some((message) => textOf(message) === 'rude')) event.cancel = 'Be polite';
  });
  const rewrite = ({ stopResponse }) => {
    if (stopResponse && textOf(stopResponse.message).includes('draft'))
      stopResponse.message.content = [{ text: 'Final' }];
  };
  hooks.addCallback(AfterModelCallEvent, rewrite, { holdStream: false });
});

let nats;
let bus;
let server;
const processes = [];
beforeAll(async () => {
  nats = await startNats();
  bus = await connectBus({ servers: nats.url });
  server = await serveAgent({ ...clerk, hooks: [policy, approvals] }, { port: 0, bus, drainMs: 0 });
});
afterAll(async () => {
  await Promise.all(processes.map((started) => started.stop()));
  await server.close();
  await bus.close();
  await nats.stop();
});

function start(...args) {
  const env = { HOOKBUS_ADDRESS: server.address, NATS_URL: nats.url, FORCE_COLOR: undefined };
  processes.push(startHookbus(args, { env }));
  return processes.at(-1);
}

const hookbus = (...args) => start(...args).exited;

function piped(input, ...args) {
  const { child, exited } = start(...args);
  child.stdin.end(input);
  return exited;
}

describe.concurrent('hookbus run', () => {
  test('prints the answer on stdout, and calls and refusals on stderr, without escape codes', async ({ expect }) => {
    expect(await hookbus('run', 'call shred')).toMatchObject({
      code: 0,
      stdout: 'Result: Keep \\u001b[2Jit\n',
      stderr: '→ shred {"amount":5}\n✗ shred was refused by policy/keep: Keep \\u001b[2Jit\n',
    });
  });

  test('reads stdin, and pipes no text that was withdrawn', async ({ expect }) => {
    expect(await piped('draft', 'run', '-')).toMatchObject({ code: 0, stdout: 'Final\n', stderr: '' });
  });

  test('exits with 3 on a refusal', async ({ expect }) => {
    const { code, stdout } = await hookbus('run', 'rude', '--json');
    expect(code).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({ text: 'Be polite', cancelledBy: { service: 'policy' } });
  });

  test('exits with 4 on a pause, and says how to answer', async ({ expect }) => {
    const { code, stdout, stderr } = await hookbus('run', 'call pay', '--session', "Ada's");
    expect([code, stdout]).toEqual([4, '']);
    expect(stderr).toContain('? approvals/ask asks payment: Pay it?\n  pay {"amount":5}\n');
    const [, id] = /--session 'Ada'\\''s' --answer (.+)=ANSWER/.exec(stderr);
    const answered = await hookbus('run', '--session', "Ada's", '--answer', `${id}=a=b`);
    expect(answered).toMatchObject({ code: 0, stdout: 'Result: Not approved: "a=b"\n' });
  });

  test('gives up at --timeout', async ({ expect }) => {
    const { code, stderr } = await hookbus('run', 'call hang', '--timeout', '0.3');
    expect([code, stderr]).toEqual([1, expect.stringContaining('Raise --timeout')]);
  });
});

describe.concurrent('hookbus chat', () => {
  test('keeps one conversation over piped lines, and asks for approvals', async ({ expect }) => {
    const { code, stdout, stderr } = await piped('Hi\n\ncall pay\ny\ndraft', 'chat');
    expect([code, stdout]).toEqual([0, 'You said: Hi\nOn it.\nResult: paid\nYou said: draft\nFinal\n']);
    expect(stderr).toMatch(/asks payment[^]*← pay paid[^]*withdrawn/);
    const [, sessionId] = /--session (\S+)/.exec(stderr);
    expect((await bus.sessions.get({ agent: 'clerk', sessionId })).messageCount).toBe(8);
  });

  test('asks what was pending when it opens a conversation', async ({ expect }) => {
    expect((await piped('call pay\n', 'chat', '--session', 'left')).code).toBe(4);
    const resumed = await piped('n\n', 'chat', '--session', 'left');
    expect(resumed).toMatchObject({ code: 0, stdout: 'Result: Not approved: false\n' });
  });

  test('cancels the run at Ctrl-C, and goes on', async ({ expect }) => {
    const chat = start('chat');
    chat.child.stdin.end('call hang\nStill here\n');
    await chat.waitFor(/→ hang/);
    const { code, stdout, stderr } = await chat.stop('SIGINT');
    expect([code, stdout, stderr]).toEqual([0, 'On it.\nYou said: Still here\n', expect.stringContaining('Cancelled')]);
  });
});

test.concurrent('hookbus sessions lists, shows and deletes', async ({ expect }) => {
  const id = 'odd \x1b[31m\x9b id';
  await hookbus('run', 'call pay', '--session', id);
  const [table, listed, shown, dumped] = await Promise.all([
    hookbus('sessions', 'list'),
    hookbus('sessions', 'list', '--json'),
    hookbus('sessions', 'show', id),
    hookbus('sessions', 'show', id, '--json'),
  ]);

  expect(table.stdout).toMatch(/2 {2}yes +odd \\u001b\[31m\\u009b id\n/);
  expect(listed.stdout).not.toContain('\x9b');
  expect(JSON.parse(listed.stdout)).toContainEqual(expect.objectContaining({ sessionId: id, paused: true }));
  expect(shown.stdout).toBe('user\n  call pay\nassistant\n  On it.\n  → pay {"amount":5}\n');
  expect(shown.stderr).toContain('--answer');
  expect(JSON.parse(dumped.stdout)).toMatchObject({
    interrupts: [{ reason: 'Pay it?', service: 'approvals', toolUses: [{ input: { amount: 5 } }] }],
    transcript: [{ role: 'user', content: [{ text: 'call pay' }] }, { role: 'assistant' }],
  });
  expect((await hookbus('sessions', 'delete', id)).code).toBe(0);
  expect(await bus.sessions.get({ agent: 'clerk', sessionId: id })).toBeUndefined();
});

describe.concurrent('a fault gets one line', () => {
  const agent = (file, ...flags) => ['agent', `test/service/fixtures/${file}.ts`, '--port', '0', ...flags];
  const nowhere = async () => `127.0.0.1:${await freePort()}`;

  test.for([
    ['no agent', async () => ['run', 'Hi', '--address', await nowhere()], 'No agent answers at'],
    ['no conversation', () => ['sessions', 'show', 'missing'], 'no such conversation'],
    ['no NATS', async () => agent('clerk', '--servers', await nowhere()), "Can't connect to NATS"],
    ['a port in use', () => agent('clerk', '--no-bus', '--port', server.address.split(':')[1]), 'port is in use'],
    ['an open port', () => agent('clerk', '--host', '192.0.2.1'), 'lacks TLS'],
    ['the wrong export', () => agent('approvals'), 'a hook provider'],
    ['--require without a bus', () => agent('clerk', '--no-bus', '--require', 'gate'), 'would be ignored'],
    ["--allow beside the file's bus", () => agent('own-bus', '--allow', 'gate'), 'connects its own bus'],
  ])('%s', async ([, args, message], { expect }) => {
    const { code, stderr } = await hookbus(...(await args()));
    expect([code, stderr]).toEqual([1, expect.stringMatching(new RegExp(`^error: .*${String(message)}.*\n$`))]);
  });
});
