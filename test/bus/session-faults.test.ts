import { SessionRecord } from 'hookbus/proto/bus';
import { describe } from 'vitest';
import { texts } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, read, say } from './support/sessions.js';

describe.concurrent('the conversation store', () => {
  test.for([
    ['its stream', undefined],
    ['the server', 'jetstream { max_file_store: 300000 }'],
    [
      'the account',
      'accounts { A { jetstream { max_file: 300000, max_mem: 0 }, users: [{ user: a }] } }\nno_auth_user: a',
    ],
  ])('says when %s is full, loses nothing, and can be cleared', async ([, config], { rig, expect }) => {
    if (config) await rig.ownServer({ config });
    const bus = await rig.bus();
    await say(bus, 'kept', 'one');
    if (!config) await (await rig.client()).streams.update(logStream(rig), { max_bytes: 300_000 });

    await say(bus, 'bulky', 'x'.repeat(200_000));
    const acknowledged = ['one', 'ok'];
    const long = 'x'.repeat(20_000);
    const filling = async () => {
      for (let round = 0; round < 20; round++) {
        await say(bus, 'kept', long);
        acknowledged.push(long, 'ok');
      }
    };
    await expect(filling()).rejects.toMatchObject({
      message: expect.stringContaining('store is full'),
      cause: { code: 'store_full' },
    });
    const { transcript } = await read(bus, 'kept');
    expect(texts(transcript).slice(0, acknowledged.length)).toEqual(acknowledged);

    expect(await bus.sessions.delete({ agent: 'agent', sessionId: 'bulky' })).toBe(true);
    expect(texts(await say(bus, 'kept', 'two'))).toEqual([...texts(transcript), 'two']);
  });

  const edited = (changes) => (record) => SessionRecord.encode({ ...record, ...changes }).finish();
  const withBody = (body) => edited({ body: { json: new Uint8Array(), piecesKey: '', pieces: 0, ...body } });

  test.for([
    ['garbage', () => Buffer.from('garbage'), 'corrupt'],
    ['no JSON', withBody({ json: Buffer.from('{"mess') }), 'corrupt'],
    ['a bad message', withBody({ json: Buffer.from('{"messages":[{"role":"cat"}]}') }), 'corrupt'],
    ['too few digests', withBody({ json: Buffer.from('{"messages":[],"digests":["a"]}') }), 'corrupt'],
    ['pieces that are missing', withBody({ piecesKey: 'lost', pieces: 2 }), 'corrupt'],
    ['a history of unknown messages', edited({ history: [0, 99] }), 'corrupt'],
    ['a start that is no sequence', edited({ historySince: -0.5 }), 'corrupt'],
    ['an owned format and no owner', edited({ format: 2 }), 'newer_format'],
    ['a newer format', edited({ format: 7 }), 'newer_format'],
  ])('refuses a record with %s, and leaves it as it is', async ([, damage, code], { rig, expect }) => {
    const bus = await rig.bus();
    await say(bus, 's', 'one');
    const { js, streams } = await rig.client();
    const last = await streams.getMessage(logStream(rig), { seq: 2 });
    const { seq } = await js.publish(last.subject, damage(SessionRecord.decode(last.data)));

    await expect(say(bus, 's', 'two')).rejects.toMatchObject({ cause: { name: 'SessionError', code } });
    await expect(read(bus, 's')).rejects.toMatchObject({ code });
    const { sessions, unreadable } = await bus.sessions.list();
    expect(sessions.length + unreadable).toBe(1);
    expect((await streams.info(logStream(rig))).state).toMatchObject({ messages: 3, last_seq: seq });

    await streams.deleteMessage(logStream(rig), seq, false);
    expect(texts(await say(bus, 's', 'two'))).toEqual(['one', 'ok', 'two']);
  });

  test('notices a record that has gone missing', async ({ rig, expect }) => {
    const bus = await rig.bus();
    await say(bus, 's', 'one');
    await (await rig.client()).streams.deleteMessage(logStream(rig), 1, false);
    await expect(read(bus, 's')).rejects.toMatchObject({ code: 'corrupt' });
    await expect(say(await rig.bus(), 's', 'two')).rejects.toMatchObject({ cause: { code: 'corrupt' } });
  });
});
