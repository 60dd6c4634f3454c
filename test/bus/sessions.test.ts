import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BeforeInvocationEvent, MessageAddedEvent, textOf } from 'hookbus';
import { SlidingWindowConversationManager } from 'hookbus/agent';
import { describe } from 'vitest';
import { chatAgent, gate, guard, patterned, pdf, provider, texts, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, read, say, stored } from './support/sessions.js';

const SECRET = '078-05-1120';
const windowOf = (windowSize) => ({ conversationManager: new SlidingWindowConversationManager({ windowSize }) });
const on = (type, callback) => provider('edit', (registry) => registry.addCallback(type, callback, { history: true }));

function redact(messages) {
  for (const { content } of messages) content[0].text = content[0].text.replace(SECRET, '[ssn]');
}

async function storeFiles({ storeDir }) {
  const entries = await readdir(storeDir, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((file) => readFile(join(file.parentPath, file.name)));
  return Buffer.concat(await Promise.all(files));
}

describe.concurrent('a stored conversation', () => {
  test('is not found by its session id alone', async ({ rig, expect }) => {
    const { sessions } = await rig.bus();
    await expect(sessions.delete({ sessionId: 's' })).rejects.toThrow('The agent name is missing.');
  });

  test('goes on with any agent, also one that holds an older copy, and after a restart of NATS', async ({
    rig,
    expect,
  }) => {
    const nats = await rig.ownServer();
    const [one, other] = [await rig.bus(), await rig.bus()];
    const stale = chatAgent({ ...stored(one, 's'), bus: one });
    await stale.invoke('one');
    expect(texts(await say(other, 's', 'two'))).toEqual(['one', 'ok', 'two']);
    await nats.restart();
    await stale.invoke('three');
    expect(texts(stale.messages)).toEqual(['one', 'ok', 'two', 'ok', 'three', 'ok']);
  });

  test('is kept apart from every other, whatever its id', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const ids = [
      'a',
      'A',
      'a.b',
      'a b',
      'a.*',
      '*',
      '>',
      'a\r\nb',
      '会話',
      '\ud800',
      '\ud801',
      '\ufffd',
      '$x',
      '__proto__',
      'é'.repeat(512),
    ];
    for (const [index, id] of ids.entries()) expect(await say(bus, id, `prompt ${index}`)).toHaveLength(1);
    expect(await say(bus, 'a', 'mine', { name: 'other' })).toHaveLength(1);

    expect(await bus.sessions.delete({ agent: 'agent', sessionId: '>' })).toBe(true);
    for (const [index, id] of ids.entries()) {
      const session = await read(bus, id);
      expect(session && [session.sessionId, ...texts(session.transcript)]).toEqual(
        id === '>' ? undefined : [id, `prompt ${index}`, 'ok'],
      );
    }
  });

  test('refuses a second invocation, and deletion, before either writes', async ({ rig, expect }) => {
    const [bus, other] = [await rig.bus(), await rig.bus()];
    const [running, released] = [gate(), gate()];
    const run = () => (running.open(), released.opened.then(() => 'ran'));
    const first = toolAgent({ ...stored(bus, 's'), run }).invoke('first');
    await running.opened;
    const { streams } = await rig.client();
    const before = (await streams.info(logStream(rig))).state;

    await expect(say(other, 's', 'second')).rejects.toMatchObject({ cause: { code: 'busy' } });
    await expect(other.sessions.delete({ agent: 'agent', sessionId: 's' })).rejects.toMatchObject({ code: 'busy' });
    expect((await streams.info(logStream(rig))).state).toEqual(before);
    released.open();
    await first;
    expect(texts(await say(other, 's', 'third'))).toEqual(['first', '', '', 'ran', 'third']);
  });

  test('is claimed by exactly one of many that ask at once', async ({ rig, expect }) => {
    const { sessions } = await rig.bus();
    const claim = () => sessions.claim({ agent: 'agent', sessionId: 's' }, AbortSignal.timeout(20_000));
    // Once as a new conversation, and once after a release.
    for (let round = 0; round < 2; round++) {
      const claims = await Promise.allSettled(Array.from({ length: 10 }, claim));
      expect(claims.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(9).fill('busy'));
      await claims.find(({ value }) => value).value.release();
    }
  });

  test('shuts out a holder that has yet to notice the loss of its claim', async ({ rig, expect }) => {
    const bus = await rig.bus();
    await say(bus, 's', 'one');
    const signal = AbortSignal.timeout(20_000);
    const claim = () => bus.sessions.claim({ agent: 'agent', sessionId: 's' }, signal);
    const old = await claim();
    const { streams } = await rig.client();
    await streams.purge(`hookbus+${rig.namespace}+claims`);
    const next = await claim();

    const added = { role: 'user', content: [pdf(patterned(600_000))] } as const;
    await expect(old.save({ history: [...old.history, added], added }, signal)).rejects.toMatchObject({
      code: 'claim_lost',
    });
    await old.release();
    await expect(claim()).rejects.toMatchObject({ code: 'busy' });
    await next.release();
    expect(texts((await read(bus, 's')).transcript)).toEqual(['one', 'ok']);
    expect((await streams.info(logStream(rig))).state.bytes).toBeLessThan(10_000);
  });

  test.for([
    ['different prompts', (turn) => `prompt ${turn}`, (turn) => `prompt ${turn}`],
    ['the same prompt', () => 'again', () => 'again'],
    ['prompts that a hook makes the same', () => SECRET, () => '[ssn]'],
  ])('keeps its whole transcript when the window trims %s', async ([, typed, kept], { rig, expect }) => {
    const bus = await rig.bus();
    const options = { ...windowOf(4), hooks: [on(MessageAddedEvent, (event) => redact(event.history))] };
    const turns = [0, 1, 2, 3, 4, 5];
    for (const turn of turns) await say(bus, 's', typed(turn), options);
    const { transcript, history, messageCount } = await read(bus, 's');
    expect(texts(transcript)).toEqual(turns.flatMap((turn) => [kept(turn), 'ok']));
    expect(history).toEqual(transcript.slice(-4));
    expect(messageCount).toBe(12);
  });

  test.for([
    ['redacted on BeforeInvocation', on(BeforeInvocationEvent, (event) => redact(event.messages)), ['[ssn]', 'ok']],
    ['redacted on MessageAdded', on(MessageAddedEvent, (event) => redact(event.history)), ['[ssn]', 'ok']],
    ['refused', on(BeforeInvocationEvent, (event) => (event.cancel = true)), []],
    ['failed on', on(MessageAddedEvent, () => Promise.reject(new Error('down'))), []],
  ])('holds no trace of a first prompt that was %s', async ([, hook, kept], { rig, expect }) => {
    const nats = await rig.ownServer();
    await rig.serve(hook);
    const bus = await rig.bus();
    await say(bus, 's', SECRET, { bus }).catch(() => {});
    expect(texts(await say(await rig.bus(), 's', 'harmless'))).toEqual([kept, 'harmless'].flat());

    await nats.kill('SIGTERM');
    const files = await storeFiles(nats);
    expect([files.includes('harmless'), files.includes(SECRET)]).toEqual([true, false]);
  });

  test.for([
    ['different messages', (turn) => `prompt ${1000 + turn}`, []],
    ['identical messages', () => 'again', []],
    [
      'a message that a hook keeps for good',
      (turn) => `prompt ${1000 + turn}`,
      [
        on(
          MessageAddedEvent,
          ({ history }) =>
            textOf(history[0]) === 'rules' || history.unshift({ role: 'user', content: [{ text: 'rules' }] }),
        ),
      ],
    ],
  ])(
    'costs the same to read anew and add to, early and late, with %s',
    async ([, promptOf, hooks], { rig, expect }) => {
      await rig.ownServer();
      const bus = await rig.bus({ historyCacheBytes: 0 });
      const { nats, streams } = await rig.client();
      let turn = 0;
      const talk = async (turns) => {
        for (const end = turn + turns; turn < end; turn++)
          await say(bus, 's', promptOf(turn), { ...windowOf(6), hooks });
      };
      // Long enough to take in one renewal of a message that is kept for good.
      const measure = async () => {
        const before = (await streams.info(logStream(rig))).state;
        const cost = { requests: 0, recordsRead: 0 };
        const tap = nats.subscribe('>', {
          callback(_, { subject, reply }) {
            // Claims and looks at the stream's room are left out, as they go by the clock.
            if (subject.includes('.STREAM.INFO.')) return;
            if (reply?.startsWith('$JS.ACK.')) cost.recordsRead++;
            else if (subject.endsWith('.log') || subject.includes(`.${logStream(rig)}`)) cost.requests++;
          },
        });
        await nats.flush();
        await talk(45);
        await tap.drain();
        return { ...cost, bytes: (await streams.info(logStream(rig))).state.bytes - before.bytes };
      };
      await talk(5);
      const early = await measure();
      await talk(45);
      const late = await measure();
      for (const [count, value] of Object.entries(late)) expect(value / early[count], count).toBeCloseTo(1, 0.7);
      expect((await read(bus, 's')).transcript.filter((message) => textOf(message) !== 'rules')).toHaveLength(2 * turn);
    },
  );

  test('keeps a 5 MB document, and awkward text, exactly', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const bytes = patterned(5_000_000);
    await say(bus, 's', [{ text: 'half \ud83d $bytes \0' }, pdf(bytes)]);
    const [{ content }] = await say(bus, 's', 'and?');
    expect(content[0].text).toBe('half \ud83d $bytes \0');
    expect(Buffer.compare(content[1].document.source.bytes, bytes)).toBe(0);

    await bus.sessions.delete({ agent: 'agent', sessionId: 's' });
    expect((await (await rig.client()).streams.info(logStream(rig))).state.bytes).toBe(0);
  });

  test('pauses on one agent and resumes on another, running the tool once', async ({ rig, expect }) => {
    await rig.serve(guard('approvals', (event) => (event.cancel = event.interrupt({ name: 'approve' }) !== 'yes')));
    const bus = await rig.bus();
    let runs = 0;
    const agent = () => toolAgent({ ...stored(bus, 's'), bus, run: () => `run ${++runs}` });
    const { interrupts } = await agent().invoke('go');
    expect(await read(bus, 's')).toMatchObject({ paused: true, interrupts });

    await expect(agent().resume({ unknown: 'yes' })).rejects.toMatchObject({ code: 'unknown_interrupt' });
    const resume = () => agent().resume({ [interrupts[0].id]: 'yes' });
    const endings = await Promise.allSettled([resume(), resume()]);
    expect(endings.flatMap(({ value }) => value?.text ?? [])).toEqual(['run 1']);
    await expect(resume()).rejects.toMatchObject({ code: 'unknown_interrupt' });
    expect(await read(bus, 's')).toMatchObject({ paused: false, interrupts: [], messageCount: 4 });
  });

  test('is no longer paused once its question has expired', async ({ rig, expect }) => {
    const bus = await rig.bus();
    for (const [id, expiresInMs] of Object.entries({ brief: 1, lasting: 3_600_000 })) {
      const asking = guard('approvals', (event) => void event.interrupt({ name: 'approve', expiresInMs }));
      await toolAgent(stored(bus, id, [asking])).invoke('go');
    }
    await expect.poll(() => read(bus, 'brief')).toMatchObject({ paused: false, interrupts: [] });
    expect(await bus.sessions.summary({ agent: 'agent', sessionId: 'brief' })).toMatchObject({ paused: false });
    const { sessions } = await bus.sessions.list({ filter: ({ paused }) => paused });
    expect(sessions.map(({ sessionId }) => sessionId)).toEqual(['lasting']);
  });

  test('is listed from one look at the subjects, and any process can give the next page', async ({ rig, expect }) => {
    const [bus, other] = [await rig.bus(), await rig.bus()];
    for (const id of 'abcd') await say(bus, id, 'hi');
    const { nats } = await rig.client();
    let looks = 0;
    const callback = (_, request) => void (looks += Number(request.string().includes('.log')));
    nats.subscribe(`$JS.API.STREAM.INFO.${logStream(rig)}`, { callback });
    await nats.flush();

    const ids = [];
    let pageToken;
    for (const { sessions } of [bus, bus, bus, other]) {
      const page = await sessions.list({ pageSize: 1, pageToken });
      ids.push(page.sessions[0].sessionId);
      pageToken = page.nextPageToken;
    }
    await nats.flush();
    expect([new Set(ids), pageToken, looks]).toEqual([new Set('abcd'), undefined, 2]);
  });

  test('is listed once, page by page', async ({ rig, expect }) => {
    const bus = await rig.bus();
    expect(await bus.sessions.list()).toEqual({ sessions: [], unreadable: 0 });
    for (const id of 'abcde') await say(bus, id, 'hi');
    await say(bus, 'z', 'hi', { name: 'other' });

    const pages = [];
    let pageToken;
    do {
      const page = await bus.sessions.list({ agent: 'agent', pageSize: 2, pageToken });
      pages.push(page.sessions.map(({ sessionId }) => sessionId));
      pageToken = page.nextPageToken;
    } while (pageToken);
    expect(pages.map(({ length }) => length)).toEqual([2, 2, 1]);
    expect(pages.flat().sort((a, b) => a.localeCompare(b))).toEqual(['a', 'b', 'c', 'd', 'e']);
    expect((await bus.sessions.list()).sessions.at(-1)).toMatchObject({
      agent: 'other',
      sessionId: 'z',
      messageCount: 2,
      paused: false,
    });
    await expect(bus.sessions.list({ pageSize: 0 })).rejects.toThrow('page size');
    expect(await bus.sessions.delete({ agent: 'agent', sessionId: 'z' })).toBe(false);
  });
});
