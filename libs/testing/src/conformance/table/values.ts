import { isDeepStrictEqual } from 'node:util';
import {
  AfterToolCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  type ContentBlock,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, user } from '../conversation.js';
import { callback, observer } from '../providers.js';

const MIB = 2 ** 20;

const awkward = (): Record<string, unknown> => ({
  ...JSON.parse('{"__proto__": {"polluted": true}, "constructor": 1, "toJSON": 2}'),
  $bytes: 'AAAA',
  $$twice: { $zero: '-' },
  lookalikes: [{ $bytes: 'AAAA' }, { $attachment: 0 }, { $ref: 0 }],
  surrogates: ['\ud800', 'a\udc00b', '😀', '\0'],
  '\ud83d': 'in a key',
  '': 'under an empty key',
  numbers: [-0, 0, 0.1, 5e-324, Number.MAX_VALUE, Number.MAX_SAFE_INTEGER],
  empty: [[], {}, '', null, false, new Uint8Array()],
  bytes: Uint8Array.of(0, 255, 128),
});

const nested = (depth: number): unknown => (depth === 0 ? 'core' : [nested(depth - 1)]);
const image = (bytes: Uint8Array): ContentBlock => ({ image: { format: 'png', source: { bytes } } });

export const values: Behaviour[] = [
  {
    name: 'awkward values survive the way to each kind of hook, and back',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.toolUse.input.written = event.notes.written = awkward();
      }),
      callback('b', AfterToolCallEvent, (event) => note([event.notes.written, event.context.attributes])),
      observer('c', AfterToolCallEvent, (event) => note(event.result?.content[0]!.json).then(() => note('observed'))),
    ],
    script: [calls('echo', awkward()), 'done'],
    async check({ agent, ran, seen, until, expect }) {
      await agent.invoke('hi', { attributes: awkward() });
      await until('observed');
      const input = { ...awkward(), written: awkward() };
      // Node's comparison, as vitest's is misled by an own "constructor".
      expect(ran[0]!.input).toSatisfy((given: unknown) => isDeepStrictEqual(given, input));
      expect(seen).toSatisfy((noted: unknown) => isDeepStrictEqual(noted, [[awkward(), awkward()], input, 'observed']));
      expect({}).not.toHaveProperty('polluted');
    },
  },
  {
    name: 'a change from 0 to -0, to null or to an empty list is a change',
    providers: () => [
      callback('a', BeforeToolCallEvent, (event) => Object.assign(event.toolUse.input, { zero: -0 })),
      callback('b', BeforeToolCallEvent, (event) => Object.assign(event.toolUse.input, { object: [], gone: null })),
      callback('c', BeforeToolCallEvent, (event) => delete event.toolUse.input.dropped),
    ],
    script: [calls('echo', { zero: 0, object: {}, gone: 1, dropped: 1 }), 'done'],
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran[0]!.input).toStrictEqual({ zero: -0, object: [], gone: null });
    },
  },
  {
    name: "bytes edited in place reach the model, and neither the history nor the caller's buffer",
    providers: () => [
      callback('a', BeforeModelCallEvent, (event) => event.messages[0]!.content[0]!.image?.source.bytes?.fill(9, 0, 1)),
    ],
    script: ['done'],
    async check({ agent, model, expect }) {
      const bytes = Uint8Array.of(1, 2, 3);
      await agent.invoke([image(bytes)]);
      expect(model.requests[0]!.messages[0]!.content).toEqual([image(Uint8Array.of(9, 2, 3))]);
      expect(agent.messages[0]!.content).toEqual([image(Uint8Array.of(1, 2, 3))]);
      expect(bytes).toEqual(Uint8Array.of(1, 2, 3));
    },
  },
  {
    name: "an event larger than NATS's payload limit crosses whole, both ways",
    providers: () => [
      callback('a', BeforeInvocationEvent, (event) => {
        const [text, picture] = event.messages[0]!.content;
        text!.text += '!';
        picture!.image?.source.bytes?.reverse();
      }),
    ],
    script: ['done'],
    async check({ agent, model, expect }) {
      const text = 'é'.repeat(MIB);
      const bytes = new Uint8Array(2 * MIB).map((_, index) => index % 251);
      await agent.invoke([{ text }, image(bytes)]);
      const sent = model.requests[0]!.messages[0]!.content;
      expect(isDeepStrictEqual(sent, [{ text: `${text}!` }, image(bytes.toReversed())])).toBe(true);
    },
  },
  {
    name: 'a hook that grows an event past 32 MiB fails as too_large',
    providers: () => [
      callback('a', BeforeModelCallEvent, (event) => event.messages[0]!.content.push(image(new Uint8Array(33 * MIB)))),
    ],
    script: ['done'],
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'too_large', service: 'a' });
      expect(agent.messages).toEqual([user('hi')]);
    },
  },
  {
    name: 'an event that is too large already is never sent, and fails closed',
    providers: ({ note }) => [callback('a', BeforeModelCallEvent, () => note('ran'))],
    script: ['done'],
    options: { conversationManager: false },
    async check({ newAgent, model, seen, expect }) {
      const half = [image(new Uint8Array(17 * MIB))];
      const agent = newAgent({ messages: [{ role: 'user', content: half }] });
      await expect(agent.invoke(half)).rejects.toMatchObject({ code: 'too_large', service: 'a' });
      expect([seen, model.requests.length]).toEqual([[], 0]);
    },
  },
  {
    name: 'values may nest 64 deep, and no deeper',
    providers: () => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.toolUse.input = { deep: nested(Number(event.context.attributes.depth) - 1) };
      }),
      callback('b', AfterToolCallEvent, (event) => event.result),
    ],
    script: [...ONE_CALL, ...ONE_CALL],
    async check({ agent, ran, expect }) {
      await agent.invoke('hi', { attributes: { depth: 64 } });
      const error = { code: 'invalid', message: expect.stringContaining('64') };
      await expect(agent.invoke('hi', { attributes: { depth: 65 } })).rejects.toMatchObject(error);
      expect(ran).toEqual([{ name: 'echo', input: { deep: nested(63) } }]);
    },
  },
];
