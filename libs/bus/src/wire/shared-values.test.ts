import fc from 'fast-check';
import { copy, encodeJson, InvalidValue } from 'hookbus/internal/values';
import { Content } from 'hookbus/proto/bus';
import { expect, test } from 'vitest';
import { SharedValues, UnknownValue } from './shared-values.js';

const ends = () => ({ agent: new SharedValues('agent'), worker: new SharedValues('worker') });
const wire = (from, fields) => Content.encode(from.encode(fields)).finish();
const send = (from, to, fields) => to.decode(Content.decode(wire(from, fields)));
const message = (text) => ({ role: 'user', content: [{ text }] });

const key = fc.constantFrom('a', '', '$', '$bytes', '$$x', '$attachment', '__proto__', '\ud800');
const scalar = fc.oneof(
  fc.constantFrom(null, true, -0, 1e300, '\udc00'),
  fc.string({ unit: 'binary' }),
  fc.uint8Array(),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie('value'), { maxLength: 3 }), fc.dictionary(key, tie('value'))),
}));

test('fields survive any exchange, whichever end defined the values that they repeat', () => {
  const step = fc.record({ fromAgent: fc.boolean(), fresh: value, reuse: fc.array(fc.nat(), { maxLength: 6 }) });
  const exchange = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
    const { agent, worker } = ends();
    const held = new Map([
      [agent, []],
      [worker, []],
    ]);
    for (const { fromAgent, fresh, reuse } of steps) {
      const [from, to] = fromAgent ? [agent, worker] : [worker, agent];
      const pool = held.get(from);
      pool.push({ content: copy(fresh) });
      const messages = reuse.map((index) => pool[index % pool.length]);
      const fields = { messages, message: pool.at(-1), notes: copy(fresh), result: { a: 1, message: pool[0] } };

      const received = send(from, to, fields);
      for (const name of Object.keys(fields)) expect(encodeJson(received[name])).toBe(encodeJson(fields[name]));
      held.get(to).push(...received.messages, received.message);
    }
  });
  fc.assert(exchange, { seed: 2, numRuns: 200 });
});

test('a message crosses once, and comes back as the very same object', () => {
  const { agent, worker } = ends();
  const history = Array.from({ length: 1000 }, (_, index) => message(`message ${index}`));
  const { messages } = send(agent, worker, { messages: history });
  expect(send(worker, agent, { message: messages[7] }).message).toBe(history[7]);
  expect(wire(agent, { messages: history, history }).length).toBeLessThan(50);
});

test("a shadow's reply can be read after a later one", () => {
  const { agent, worker } = ends();
  const [first, second] = [worker.encode({ systemPrompt: 'same' }, true), worker.encode({ systemPrompt: 'same' })];
  expect([agent.decode(second), agent.decode(first)]).toEqual([{ systemPrompt: 'same' }, { systemPrompt: 'same' }]);
});

test('a value whose definition went missing is reported as unknown', () => {
  const { agent, worker } = ends();
  const fields = { message: message('lost') };
  agent.encode(fields);
  expect(() => send(agent, worker, fields)).toThrow(UnknownValue);
});

test.for([1, -1, 0, -1.5, '-2'])('a worker may not define the id %j, which is taken or not its own', (id) => {
  const { agent, worker } = ends();
  send(worker, agent, { message: message('first') });
  const content = {
    json: '{}',
    definitionsJson: Buffer.from(JSON.stringify([[id, 'x']])),
    attachments: [],
    shared: [],
  };
  expect(() => agent.decode(content)).toThrow(InvalidValue);
});
