import {
  AfterInvocationEvent,
  AfterToolCallEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  type InvocationContext,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, TWO_CALLS } from '../conversation.js';
import { callback, guard, observer, service } from '../providers.js';

function countTurns({ conversationState }: BeforeInvocationEvent): void {
  conversationState.turns = Number(conversationState.turns ?? 0) + 1;
}

export const state: Behaviour[] = [
  {
    name: 'conversationState lasts as long as its conversation, and reaches no observer and no model',
    providers: ({ note }) => [
      callback('a', BeforeInvocationEvent, countTurns, { history: true }),
      callback('b', AfterInvocationEvent, (event) => note(event.conversationState), { history: true }),
      observer('c', BeforeInvocationEvent, (event) => note('conversationState' in event), { history: true }),
    ],
    script: ['one', 'two', 'three'],
    async check({ agent, newAgent, model, seen, expect }) {
      await agent.invoke('hi');
      await agent.invoke('again');
      await newAgent().invoke('hi');
      await expect.poll(() => seen.filter((value) => typeof value === 'boolean')).toEqual([false, false, false]);
      expect(seen.filter(Boolean)).toEqual([{ turns: 1 }, { turns: 2 }, { turns: 1 }]);
      expect(JSON.stringify(model.requests)).not.toContain('turns');
    },
  },
  {
    name: 'a hook without history that uses conversationState fails',
    providers: () => [callback('a', BeforeInvocationEvent, countTurns)],
    script: ['one'],
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toThrow('{ history: true }');
    },
  },
  {
    name: 'notes pass along a step to its guards and its After event, and no further',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.notes[`call ${String(event.toolUse.input.n)}`] = true;
      }),
      guard('b', BeforeToolCallEvent, (event) => note(`guard: ${Object.keys(event.notes).join()}`)),
      callback('c', AfterToolCallEvent, (event) => note(`after: ${Object.keys(event.notes).join()}`)),
      callback('d', AfterInvocationEvent, (event) => note(`end: ${Object.keys(event.notes).join()}`)),
    ],
    script: TWO_CALLS,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen.map(String).sort()).toEqual([
        'after: call 1',
        'after: call 2',
        'end: ',
        'guard: call 1',
        'guard: call 2',
      ]);
    },
  },
  {
    name: 'a counter in invocationState is exact over concurrent calls, and starts anew with each invocation',
    providers: ({ note }) => [
      service('counter', (registry) => {
        for (const type of [BeforeToolCallEvent, AfterToolCallEvent]) {
          registry.addCallback(type, async (event) => {
            const count = Number(event.invocationState.count ?? 0);
            await new Promise(setImmediate);
            event.invocationState.count = count + 1;
          });
        }
      }),
      callback('reader', AfterInvocationEvent, (event) => note(event.invocationState)),
    ],
    script: [calls('echo', ...Array(8).fill({})), 'done', ...ONE_CALL],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      await agent.invoke('again');
      expect(seen).toEqual([{ count: 16 }, { count: 2 }]);
    },
  },
  {
    name: 'every event has an id of its own, and the context of its invocation',
    providers: ({ note }) => [
      service('a', (registry) => {
        for (const type of ALL_EVENTS) registry.addCallback(type, ({ id, context }) => note({ id, context }));
      }),
    ],
    script: ONE_CALL,
    options: { sessionId: 'a.b *> 会話' },
    async check({ agent, seen, expect }) {
      await agent.invoke('hi', { attributes: { tenant: 't1' } });
      const events = seen as { id: string; context: InvocationContext }[];
      const { invocationId } = events[0]!.context;
      const context = { agent: 'analyst', sessionId: 'a.b *> 会話', invocationId, attributes: { tenant: 't1' } };
      expect(new Set(events.map(({ id }) => id)).size).toBe(14);
      expect(events).toEqual(Array(14).fill({ id: expect.any(String), context }));
    },
  },
  {
    name: 'conversations that run at once share nothing',
    providers: ({ note, until }) => [
      callback('a', BeforeInvocationEvent, async (event) => {
        const { sessionId } = event.context;
        event.notes[sessionId] = event.invocationState[sessionId] = true;
        await Promise.all([note(sessionId), until('one'), until('two')]);
      }),
      callback('b', AfterInvocationEvent, ({ notes, invocationState }) => note([notes, invocationState])),
    ],
    script: ['done', 'done'],
    async check({ newAgent, seen, expect }) {
      await Promise.all(['one', 'two'].map((sessionId) => newAgent({ sessionId }).invoke('hi')));
      expect(seen).toContainEqual([{ one: true }, { one: true }]);
      expect(seen).toContainEqual([{ two: true }, { two: true }]);
    },
  },
];
