import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  MessageAddedEvent,
  textOf,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, user } from '../conversation.js';
import { callback, cancelWith, fail, guard, observer, service, untyped } from '../providers.js';

export const observers: Behaviour[] = [
  {
    name: "what a failed redactor was to cover reaches observers neither in its error nor in the call's After event",
    providers: ({ note }) => [
      callback('redactor', BeforeToolCallEvent, (event) => JSON.parse(String(event.toolUse.input.n))),
      observer('audit', [BeforeToolCallEvent, AfterToolCallEvent, AfterInvocationEvent], (event) =>
        note(JSON.stringify(event)),
      ),
    ],
    script: [calls('echo', { n: 'the-secret' })],
    async check({ agent, seen, expect }) {
      await expect(agent.invoke('hi')).rejects.toThrow(/the-secret/);
      await expect.poll(() => seen).toHaveLength(3);
      expect(seen.join()).not.toContain('the-secret');
    },
  },
  {
    name: 'an observer gets every event in order, numbered and dated',
    providers: ({ note }) => [
      observer('audit', ALL_EVENTS, ({ type, sequence, timestamp }) => note({ type, sequence, timestamp })),
    ],
    script: ['done'],
    async check({ agent, seen, expect }) {
      const started = Date.now();
      await agent.invoke('hi');
      const types = [
        'BeforeInvocation',
        'MessageAdded',
        'BeforeModelCall',
        'AfterModelCall',
        'MessageAdded',
        'AfterInvocation',
      ];
      const timestamp = expect.toSatisfy((time: number) => time >= started && time <= Date.now());
      await expect.poll(() => seen).toEqual(types.map((type, index) => ({ type, sequence: index + 1, timestamp })));
    },
  },
  {
    name: 'an observer gets the event as it ended, and who decided what',
    providers: ({ note }) => [
      service(
        'a',
        (registry) => {
          registry.addCallback(BeforeToolCallEvent, () => {});
          registry.addCallback(BeforeToolCallEvent, (event) => {
            event.toolUse.input.n = 2;
            event.notes.why = 'rounded';
          });
          registry.addCallback(BeforeToolCallEvent, fail, { tools: ['other'] });
        },
        { version: '1.2.0' },
      ),
      guard('b', BeforeToolCallEvent, cancelWith('No')),
      guard('c', BeforeToolCallEvent, fail, { onFailure: 'continue' }),
      observer('audit', BeforeToolCallEvent, (event) => note({ ...event })),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      const a = { service: 'a', version: '1.2.0', durationMs: expect.any(Number) };
      const decisions = [
        { ...a, name: 'BeforeToolCall-1', outcome: 'ok', changed: [] },
        { ...a, name: 'BeforeToolCall-2', outcome: 'changed', changed: ['toolUse.input', 'notes'] },
        { service: 'b', name: 'hook', outcome: 'cancelled', reason: 'No', changed: ['cancel'] },
        { service: 'c', outcome: 'failed', code: 'threw', reason: expect.stringContaining('boom') },
      ];
      await expect
        .poll(() => seen)
        .toMatchObject([{ toolUse: { input: { n: 2 } }, cancel: 'No', contentWithheld: false, decisions }]);
    },
  },
  ...(['abort', 'continue'] as const).map(
    (onFailure): Behaviour => ({
      name: `an observer gets no content after a callback has failed under onFailure ${onFailure}`,
      providers: ({ note }) => [
        callback('a', BeforeInvocationEvent, (event) => {
          event.notes.quote = event.invocationState.quote = textOf(event.messages[0]!);
        }),
        callback('redactor', BeforeInvocationEvent, fail, { onFailure }),
        guard('z', BeforeInvocationEvent, () => {}),
        observer('audit', BeforeInvocationEvent, (event) => note({ ...event }), { history: true }),
      ],
      script: ['done'],
      options: { messages: [user('an old secret')] },
      async check({ agent, seen, expect }) {
        await Promise.allSettled([agent.invoke('a secret')]);
        const decisions = ['changed', 'failed', onFailure === 'abort' ? 'skipped' : 'ok'].map((outcome) => ({
          outcome,
        }));
        await expect.poll(() => seen).toMatchObject([{ contentWithheld: true, decisions }]);
        expect(JSON.stringify(seen)).not.toContain('secret');
      },
    }),
  ),
  ...[BeforeInvocationEvent, AfterModelCallEvent, AfterToolCallEvent].map(
    (type): Behaviour => ({
      name: `what a guard refuses on ${type.name} reaches no observer`,
      providers: ({ note }) => [
        callback('source', AfterToolCallEvent, (event) => void (event.result.content = [{ text: 'the-secret' }])),
        guard('scanner', type, cancelWith('No')),
        observer('audit', ALL_EVENTS, (event) => note({ ...event }), { history: true }),
      ],
      script: type === AfterToolCallEvent ? ONE_CALL : ['the-secret'],
      async check({ agent, seen, expect }) {
        await agent.invoke(type === BeforeInvocationEvent ? 'the-secret' : 'hi');
        await expect.poll(() => seen.at(-1)).toMatchObject({ type: 'AfterInvocation' });
        expect(seen).toContainEqual(expect.objectContaining({ type: type.name, cancel: 'No', contentWithheld: true }));
        expect(JSON.stringify(seen)).not.toContain('the-secret');
      },
    }),
  ),
  {
    name: 'an observer may ask for what was refused',
    providers: ({ note }) => [
      guard('scanner', BeforeInvocationEvent, cancelWith('No')),
      observer('review', BeforeInvocationEvent, ({ messages }) => note(messages), { withRefused: true }),
    ],
    script: [],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      await expect.poll(() => seen).toEqual([[user('hi')]]);
    },
  },
  {
    name: 'an observer that asks for no content gets only what happened, while another gets it all',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.cancel = event.notes.quote = event.invocationState.quote = 'the-secret';
      }),
      observer('lean', ALL_EVENTS, (event) => note({ ...event }), { content: false, history: true }),
      observer('full', BeforeToolCallEvent, (event) => note(event.toolUse?.input.n)),
    ],
    script: [calls('echo', { n: 'the-secret' }), 'the-secret'],
    async check({ agent, seen, until, expect }) {
      await agent.invoke('the-secret');
      await until('the-secret');
      const lean = () => seen.filter((noted) => typeof noted === 'object');
      await expect.poll(() => lean().at(-1)).toMatchObject({ outcome: 'ok', result: { stopReason: 'end_turn' } });
      expect(lean().find((event) => untyped(event).type === 'BeforeToolCall')).toMatchObject({
        toolUse: { name: 'echo' },
        cancel: true,
        decisions: [{ service: 'a', outcome: 'cancelled' }],
      });
      expect(JSON.stringify(lean())).not.toContain('the-secret');
    },
  },
  {
    name: 'a slow observer holds up neither the loop nor another observer, and keeps its order',
    providers: ({ note, until }) => [
      service('audit', (registry) => {
        registry.addObserver(MessageAddedEvent, async ({ message }) => {
          if (message?.role === 'user') await until('release');
          await note(`slow ${message?.role}`);
        });
        registry.addObserver(AfterInvocationEvent, () => note('quick'));
      }),
    ],
    script: ['done'],
    async check({ agent, seen, note, until, expect }) {
      await agent.invoke('hi');
      await until('quick');
      await note('release');
      await expect.poll(() => seen).toEqual(['quick', 'release', 'slow user', 'slow assistant']);
    },
  },
  {
    name: 'an unordered observer handles events at once',
    providers: ({ note, until }) => [
      observer(
        'audit',
        MessageAddedEvent,
        async ({ message }) => {
          if (message?.role === 'user') await until('assistant');
          await note(message?.role);
        },
        { ordered: false, timeoutMs: 600_000 },
      ),
    ],
    script: ['done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      await expect.poll(() => seen).toEqual(['assistant', 'user']);
    },
  },
  {
    name: 'an observer that throws gets the event again, and the invocation is none the worse',
    providers({ note }) {
      let deliveries = 0;
      return [observer('audit', BeforeInvocationEvent, ({ id }) => note(id).then(() => ++deliveries === 1 && fail()))];
    },
    script: ['done'],
    async check({ agent, seen, expect }) {
      expect((await agent.invoke('hi')).text).toBe('done');
      await expect.poll(() => seen).toHaveLength(2);
      expect(seen[1]).toBe(seen[0]);
    },
  },
  {
    name: 'an observer can write nothing',
    providers({ note }) {
      let tried = false;
      return [
        observer('audit', AfterToolCallEvent, async (event) => {
          if (tried) return;
          tried = true;
          untyped(event.result).content = [];
          await Promise.resolve()
            .then(() => Object.assign(event, { cancel: true }))
            .catch((error) => note(String(error)));
        }),
      ];
    },
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      await expect.poll(() => seen).toEqual([expect.stringMatching(/observer can't write cancel/)]);
      expect(agent.messages[2]!.content[0]!.toolResult?.content).toEqual([{ json: { n: 1 } }]);
    },
  },
];
