import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { RecordingFile } from '../../libs/replay/src/recording/recording-file.js';
import { expectShortFailure, project } from '../cli/support.js';
import { analyst, newBus } from './support.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

const privacy = {
  name: 'privacy',
  registerHooks: (hooks) =>
    hooks.addCallback(BeforeInvocationEvent, ({ messages: [{ content }] }) => {
      content[0].text = content[0].text.replace('078-05-1120', '[ssn]');
    }),
};

const CANDIDATE = `import { BeforeToolCallEvent } from 'hookbus';
export default { name: 'policy', registerHooks: (hooks) => hooks.addGuard(BeforeToolCallEvent, (event) => {
  console.log('judging');
  event.cancel = event.toolUse.input.sql.startsWith('DROP');
}) };`;

async function setUp() {
  const { bus, operator, env } = await newBus(nats.url);
  const { dir, start, run } = project({ 'policy.ts': CANDIDATE }, env);
  const file = join(dir, 'traffic.jsonl');
  return {
    bus,
    run,
    file,
    lines: () =>
      readFileSync(file, 'utf8')
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    leftOver: async () => [...(await operator.services()), ...(await operator.queues())],
    record: async (...flags) => {
      const recorder = start(['record', 'traffic.jsonl', ...flags]);
      await recorder.waitFor(/Recording to/);
      return recorder;
    },
  };
}

it('records events of any size as the hooks left them, drains on Ctrl-C, and the file replays', async () => {
  const { bus, record, run, file, lines, leftOver } = await setUp();
  const recorder = await record('--agent', 'ana*');
  await analyst(['SELECT 1'], { bus, name: 'other' }).invoke('Not this one');
  const agent = analyst(['SELECT 1', `DROP TABLE t -- ${'x'.repeat(1_200_000)}`], { bus, hooks: [privacy] });
  await agent.invoke('I am 078-05-1120');

  expect(await recorder.stop('SIGINT')).toMatchObject({ code: 0, stdout: 'Recorded 16 events to traffic.jsonl.\n' });
  expect(lines().map(({ sequence }) => sequence)).toEqual(Array.from({ length: 16 }, (_, index) => index + 1));
  expect(lines()[0]).toMatchObject({ format: 1, decisions: [{ service: 'privacy', changed: ['messages'] }] });
  expect(readFileSync(file, 'utf8').includes('078-05-1120')).toBe(false);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await leftOver()).toEqual([]);

  const { code, stdout } = await run(['replay', 'traffic.jsonl', 'policy.ts', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ events: 16, same: 1, differences: { refused: { count: 1 } } });
  expect(code).toBe(2);
});

it('fails no agent when it is killed, and the next one takes over, stops at its limit and clears up', async () => {
  const { bus, record, lines, leftOver } = await setUp();
  const killed = await record('--event', 'BeforeToolCall');
  await analyst(['first'], { bus }).invoke('Go');
  await expect.poll(async () => (await leftOver())[1].waiting).toBe(0);
  await killed.stop('SIGKILL');
  expect((await analyst(['second'], { bus }).invoke('Go')).text).toBe('Ran second');

  const next = await record('--event', 'BeforeToolCall', '--limit', '2');
  const agent = analyst(['third', 'fourth'], { bus });
  // The invocation is still open when the limit is reached.
  agent.hooks.addCallback(
    BeforeToolCallEvent,
    async ({ toolUse }) => {
      if (toolUse.input.sql === 'fourth') await next.waitFor(/Finishing/);
    },
    { timeoutMs: 20_000 },
  );
  await agent.invoke('Go');

  expect((await next.exited).code).toBe(0);
  expect(lines().map(({ fields }) => fields.toolUse.input.sql)).toEqual(['first', 'second', 'third']);
  expect(await leftOver()).toEqual([]);
});

it('says what to record for a stream hook, and makes no file', async () => {
  const { run, file } = await setUp();
  expectShortFailure(await run(['record', 'traffic.jsonl', '--event', 'ModelText']), 'Use --event AfterModelCall');
  expect(existsSync(file)).toBe(false);
});

it.each([
  ['notes.txt', 'something other than a recording'],
  ['cut.jsonl', 'its last line is unfinished'],
  ['missing/new.jsonl', 'no such file or directory'],
])('refuses to record to %s', async (name, message) => {
  const { dir } = project({ 'notes.txt': 'Buy milk\n', 'cut.jsonl': '{"format":1,"ty' });
  await expect(RecordingFile.open(join(dir, name))).rejects.toThrow(message);
});
