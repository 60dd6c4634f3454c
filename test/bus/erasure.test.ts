import { fileURLToPath } from 'node:url';
import { textOf } from 'hookbus';
import { describe, vi } from 'vitest';
import { OLD_NATS } from '../support/old-nats.js';
import { startNode } from '../support/processes.js';
import { filesWith } from './store-support/files.js';
import { observer } from './store-support/filling.js';
import { startNodes } from './store-support/nodes.js';
import { chatAgent, texts } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, read, say } from './support/sessions.js';

vi.setConfig({ testTimeout: 120_000 });

const WRITER = fileURLToPath(new URL('./store-support/dying-writer.js', import.meta.url));
const SECRET = 'the-secret-text ';
const LARGE = SECRET.repeat(100_000);
const KEY = { agent: 'agent', sessionId: 'the-secret-id' };
const WITHIN_A_MINUTE = { timeout: 60_000, interval: 1000 };

/** Mixes a conversation's records with another's, so that their file can't simply be removed. */
async function converse(bus) {
  for (const prompt of [SECRET, LARGE, SECRET]) {
    await say(bus, 'kept', 'harmless');
    await say(bus, KEY.sessionId, prompt, { bus });
  }
}

/** Sends an agent a signal as soon as it has stored some of its pieces. */
async function interruptWriting(rig, settings, pieces: string, signal: NodeJS.Signals = 'SIGKILL') {
  const { nats } = await rig.client();
  const secondPiece = nats.subscribe(`${pieces}.*.1`, { max: 1 });
  await nats.flush();
  const writer = startNode([WRITER, JSON.stringify({ ...rig.options, text: SECRET, ...settings })]);
  for await (const _ of secondPiece) writer.child.kill(signal);
  return writer;
}

describe.concurrent("a deleted conversation's text", () => {
  test("is in none of the server's files, once observers have had it", async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    await rig.serve(observer('audit'));
    const bus = await rig.bus();
    await converse(bus);
    await expect.poll(() => filesWith(SECRET, nats)).not.toEqual([]);

    expect(await bus.sessions.delete(KEY)).toBe(true);
    await expect.poll(() => filesWith('the-secret-', nats)).toEqual([]);
    await nats.restart();
    expect(await read(await rig.bus(), KEY.sessionId)).toBeUndefined();
    expect((await read(await rig.bus(), 'kept')).transcript).toHaveLength(6);
  });

  test('is gone also where a full store had refused a part of it', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const bus = await rig.bus({ storeLimits: { conversations: 1_200_000 } });
    await say(bus, 'kept', 'harmless');
    await expect(say(bus, KEY.sessionId, LARGE)).rejects.toMatchObject({ cause: { code: 'store_full' } });
    await bus.sessions.delete(KEY);
    expect(await filesWith(SECRET, nats)).toEqual([]);
  });

  test.skipIf(OLD_NATS)("is in no copy of a cluster's stream", async ({ rig, expect, onTestFinished }) => {
    const { nodes } = await startNodes(3, onTestFinished);
    [rig.nats] = nodes;
    const bus = await rig.bus();
    await converse(bus);
    // The servers' replication logs lie elsewhere, and keep it until they are next compacted.
    const copies = async () =>
      (await Promise.all(nodes.map((node) => filesWith(SECRET, node))))
        .flat()
        .filter((name) => name.includes('/streams/'));
    await expect.poll(copies).toHaveLength(3);
    await bus.sessions.delete(KEY);
    await expect.poll(copies).toEqual([]);
  });
});

describe.concurrent('the pieces of an agent that dies in a large write', () => {
  test.for(['new', 'old'])('to a conversation that is %s are erased', async (age, { rig, expect }) => {
    const nats = await rig.ownServer();
    const bus = await rig.bus();
    const kept = 'x'.repeat(1e6);
    await say(bus, 'old', kept);
    await interruptWriting(rig, { sessionId: age }, `hookbus.${rig.namespace}.sessions.*.*.piece`);
    await expect.poll(() => filesWith(SECRET, nats)).not.toEqual([]);

    await expect.poll(() => filesWith(SECRET, nats), WITHIN_A_MINUTE).toEqual([]);
    const { streams } = await rig.client();
    await expect.poll(async () => (await streams.info(logStream(rig))).state.bytes).toBeLessThan(1.01e6);
    expect(texts(await say(bus, 'old', 'two')).map(({ length }) => length)).toEqual([kept.length, 2, 3]);
  });

  test('are erased if it was only frozen, and it then writes no record', async ({ rig, expect, onTestFinished }) => {
    const nats = await rig.ownServer();
    const bus = await rig.bus();
    await say(bus, 'old', 'one');
    const pieces = `hookbus.${rig.namespace}.sessions.*.*.piece`;
    const writer = await interruptWriting(rig, { sessionId: 'old' }, pieces, 'SIGSTOP');
    onTestFinished(() => writer.stop());
    await expect.poll(() => filesWith(SECRET, nats)).not.toEqual([]);
    await expect.poll(() => filesWith(SECRET, nats), WITHIN_A_MINUTE).toEqual([]);

    expect(await writer.stop('SIGCONT')).toMatchObject({ code: 1 });
    expect(texts((await read(bus, 'old')).transcript)).toEqual(['one', 'ok']);
  });

  test.for(['running', 'down'])('to an observer that is %s are erased', async (state, { rig, expect }) => {
    const nats = await rig.ownServer();
    const lengths = [];
    const audit = observer('audit', ({ message }) => void lengths.push(textOf(message).length));
    const worker = await rig.serve(audit);
    if (state === 'down') await worker.close();
    await interruptWriting(rig, {}, rig.subject('audit', 'queue.log.piece'));
    if (state === 'down') await chatAgent({ bus: await rig.bus() }).invoke('x'.repeat(1e6));
    await expect.poll(() => filesWith(SECRET, nats)).not.toEqual([]);

    await expect.poll(() => filesWith(SECRET, nats), WITHIN_A_MINUTE).toEqual([]);
    await rig.serve(audit);
    const operator = await rig.operator();
    await expect.poll(() => operator.queues()).toMatchObject([{ waiting: 0, setAside: 0, bytes: 0 }]);
    expect(lengths).toEqual(state === 'down' ? [1e6, 2] : []);
  });

  test('stay if their record was stored before it died', async ({ rig, expect }) => {
    await rig.ownServer();
    await (await rig.serve(observer('audit'))).close();
    const { nats, js, streams } = await rig.client();
    const notes = [];
    for (const subject of [
      `hookbus.${rig.namespace}.sessions.+unfinished.*`,
      rig.subject('audit', 'queue.log.unfinished.*'),
    ])
      nats.subscribe(subject, { max: 1, callback: (_, note) => void notes.push(note) });
    await nats.flush();
    const bus = await rig.bus();
    await say(bus, 'talk', LARGE, { bus });

    // The notes as a writer leaves them that dies before it can remove them.
    const left = [];
    for (const note of notes) left.push(await js.publish(note.subject, note.string().replace(/^0/, '1')));
    expect(left).toHaveLength(2);
    const remaining = () => Promise.all(left.map(({ stream, seq }) => streams.getMessage(stream, { seq })));
    await expect.poll(remaining, WITHIN_A_MINUTE).toEqual([null, null]);

    expect(texts((await read(bus, 'talk')).transcript)[0] === LARGE).toBe(true);
    const lengths = [];
    await rig.serve(observer('audit', ({ message }) => void lengths.push(textOf(message).length)));
    await expect.poll(() => lengths).toEqual([LARGE.length, 2]);
  });
});
