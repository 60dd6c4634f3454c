import { BeforeToolCallEvent } from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { ONE_CALL } from '../conversation.js';
import { callback, cancelWith, fail, guard, observer } from '../providers.js';

const SHADOW = { shadow: true };

export const shadows: Behaviour[] = [
  {
    name: 'shadow hooks change nothing, whatever they do, and their verdicts are recorded',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => Object.assign(event.toolUse.input, { n: 2 }), SHADOW),
      callback('b', BeforeToolCallEvent, fail, SHADOW),
      guard('c', BeforeToolCallEvent, cancelWith('No'), SHADOW),
      guard('d', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'ask' }), SHADOW),
      observer('audit', BeforeToolCallEvent, (event) => note({ ...event })),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      expect((await agent.invoke('hi')).text).toBe('done');
      expect(ran).toEqual([{ name: 'echo', input: { n: 1 } }]);
      const decisions = ['changed', 'failed', 'cancelled', 'interrupted'].map((outcome) => ({ outcome, shadow: true }));
      await expect.poll(() => seen.at(-1)).toMatchObject({ toolUse: { input: { n: 1 } }, decisions });
    },
  },
  {
    name: 'a shadow hook knows that it is one, and sees the event at its place in the chain',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => Object.assign(event.toolUse.input, { a: event.shadow })),
      callback('b', BeforeToolCallEvent, (event) => note([event.shadow, event.toolUse.input]), SHADOW),
      callback('c', BeforeToolCallEvent, (event) => Object.assign(event.toolUse.input, { c: true })),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      await expect.poll(() => seen).toEqual([[true, { n: 1, a: false }]]);
    },
  },
  {
    name: 'the invocation does not wait for a slow shadow hook, whose verdict is observed later',
    providers: ({ note, until }) => [
      guard('trial', BeforeToolCallEvent, (event) => until('release').then(() => cancelWith('No')(event)), SHADOW),
      observer('audit', BeforeToolCallEvent, ({ id, decisions }) => note({ id, outcome: decisions[0]!.outcome })),
    ],
    script: ONE_CALL,
    async check({ agent, seen, note, expect }) {
      await agent.invoke('hi');
      await expect.poll(() => seen).toMatchObject([{ outcome: 'pending' }]);
      await note('release');
      await expect.poll(() => seen[2]).toEqual({ ...(seen[0] as object), outcome: 'cancelled' });
    },
  },
];
