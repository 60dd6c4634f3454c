import fc from 'fast-check';
import { copy, encodeJson, InvalidValue } from 'hookbus/internal/values';
import { Content } from 'hookbus/proto/bus';
import { expect, test } from 'vitest';
import { ReplyBase } from './changes.js';
import { HeldValues, NotHeld } from './held-values.js';
import { SentValues } from './sent-values.js';
import { splitFields } from './shared-fields.js';
import { Snapshots } from './snapshots.js';
import { ValueNames } from './value-names.js';

const message = (text) => ({ role: 'user', content: [{ text }] });
const conversation = (length, size = 1) => Array.from({ length }, (_, index) => message(`${index} `.repeat(size)));
const bytesOf = (content) => Content.encode(content).finish();
const carried = (content) => Content.decode(bytesOf(content));

/** An agent and a replica, with one conversation. */
class Ends {
  sent = new SentValues();
  held = new HeldValues();
  snapshots = new Snapshots();
  names = new ValueNames(this.snapshots);
  misses = 0;

  nextInvocation() {
    this.names = new ValueNames(this.snapshots);
  }

  encode(fields) {
    return this.sent.encode(splitFields(fields), this.names);
  }

  send(fields) {
    for (const correction of [() => this.held.digests, () => []]) {
      try {
        return this.held.read(carried(this.encode(fields)));
      } catch (error) {
        if (!(error instanceof NotHeld)) throw error;
        this.misses++;
        this.sent.correct(correction());
      }
    }
    return this.held.read(carried(this.encode(fields)));
  }
}

const key = fc.constantFrom('a', 'b', '', '$', '$bytes', '$$x', '$attachment', '__proto__', '\ud800');
const scalar = fc.oneof(
  fc.constantFrom(null, true, 0, -0, 1e300, '\udc00', 'x'.repeat(15_000)),
  fc.string({ unit: 'binary' }),
  fc.uint8Array({ maxLength: 2 }),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie('value'), { maxLength: 3 }), fc.dictionary(key, tie('value'))),
}));
const picks = fc.array(fc.nat(), { maxLength: 14, size: 'max' });
const pick = (pool, indexes) => indexes.map((index) => pool[index % pool.length]);

function expectSame(received, fields) {
  for (const name of Object.keys(fields)) expect(encodeJson(received[name])).toBe(encodeJson(fields[name]));
}

test('calls and replies arrive exactly, whatever is lost, evicted or edited between invocations', () => {
  const mishap = fc.constantFrom('none', 'none', 'none', 'lost call', 'evicted', 'next invocation', 'new process');
  const step = fc.record({ mishap, fresh: value, written: value, call: picks, reply: picks });
  const exchange = fc.property(fc.array(step, { maxLength: 12, size: 'max' }), (steps) => {
    const ends = new Ends();
    const pool = [];
    let earlier = { agent: [], worker: [] };
    for (const { mishap, fresh, written, call, reply } of steps) {
      if (mishap === 'evicted') ends.held = new HeldValues();
      if (mishap === 'new process') ends.sent = new SentValues();
      if (mishap === 'next invocation') {
        ends.nextInvocation();
        if (pool[0]) pool[0].content = copy(written);
      }
      pool.push({ content: copy(fresh) });
      const messages = pick(pool, call);
      const fields = { messages, message: pool.at(-1), notes: copy(fresh), result: { a: 1, message: pool[0] } };
      if (mishap === 'lost call') ends.encode(fields);
      const received = ends.send(fields);
      expectSame(received, fields);

      const own = [...received.messages, ...earlier.worker, { content: copy(written), was: received.notes }];
      const changes = {
        messages: pick(own, reply),
        systemPrompt: `prompt ${reply.length % 2}`.repeat(reply.length % 3 ? 200 : 1),
        notes: received.notes,
      };
      const [worker, agent] = [new ReplyBase(received, earlier.worker), new ReplyBase(fields, earlier.agent)];
      expectSame(agent.decode(carried(worker.encode(changes))), changes);
      earlier = { agent: agent.written, worker: worker.written };
      expect(encodeJson(earlier.agent)).toBe(encodeJson(earlier.worker));
    }
  });
  fc.assert(exchange, { seed: 2, numRuns: 100 });
});

test('a call costs what is new in it, also when the window has moved and every object is a copy', () => {
  const ends = new Ends();
  const all = conversation(1004);
  ends.send({ messages: all.slice(0, 1000) });
  expect(bytesOf(ends.encode({ messages: all.slice(0, 1000) })).length).toBeLessThan(70);
  ends.nextInvocation();
  const content = ends.encode({ messages: copy(all.slice(4)) });
  expect(content.digests).toHaveLength(4);
  expect(ends.held.read(content).messages).toEqual(all.slice(4));
});

test('a message whose keys have changed places is another message', () => {
  const ends = new Ends();
  ends.send({ message: { a: 1, b: 2 } });
  ends.nextInvocation();
  expect(Object.keys(ends.send({ message: { b: 2, a: 1 } }).message)).toEqual(['b', 'a']);
});

test("what a hook left alone comes back as the agent's very own object", () => {
  const bytes = new Uint8Array(10_000);
  const history = [...conversation(1000), { content: [bytes] }];
  const { messages } = new Ends().send({ messages: history });
  const edited = [...messages.slice(7, -1), { content: [...messages.at(-1).content, 'more'] }];
  const reply = new ReplyBase({ messages }).encode({ messages: edited });
  const returned = new ReplyBase({ messages: history }).decode(reply).messages;
  expect(returned[0]).toBe(history[7]);
  expect(returned.at(-1).content[0]).toBe(bytes);
  expect(bytesOf(reply).length).toBeLessThan(150);
});

test('a replica drops what a window has left behind, and nothing that is still in it', () => {
  const ends = new Ends();
  const all = conversation(2000, 500);
  const picture = { content: [new Uint8Array(100)] };
  for (let start = 0; start + 40 <= all.length; start += 2) {
    ends.send({ messages: [{ ...picture, start }, ...all.slice(start, start + 40)] });
    expect(ends.held.bytes).toBeLessThan(400_000);
  }
  expect(ends.misses).toBe(0);
});

test.for([1, -1, 0, -1.5, '-2'])('content may not define the id %j, which is taken or not below zero', (id) => {
  const definitionsJson = Buffer.from(JSON.stringify([-1, id].map((defined) => [defined, 'x'])));
  const content = { json: '{}', definitionsJson, attachments: [], shared: [], digests: ['a', 'b'] };
  expect(() => new ReplyBase({}).decode(content)).toThrow(InvalidValue);
  expect(() => new HeldValues().read(content)).toThrow(InvalidValue);
});
