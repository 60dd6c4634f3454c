import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type HookProvider,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results, TWO_CALLS, transcript } from '../conversation.js';
import { callback, cancelWith, fail, guard } from '../providers.js';

const REFUSED_CALL = ['user: hi', 'assistant: echo({"n":1})', 'user: error: No', 'assistant: done'];
const CANCELS = [
  { type: BeforeInvocationEvent, requests: 0, runs: 0, left: [] },
  { type: BeforeModelCallEvent, requests: 0, runs: 0, left: ['user: hi'] },
  { type: AfterModelCallEvent, requests: 1, runs: 0, left: ['user: hi'] },
  { type: BeforeToolsEvent, requests: 2, runs: 0, left: REFUSED_CALL },
  { type: BeforeToolCallEvent, requests: 2, runs: 0, left: REFUSED_CALL },
  { type: AfterToolCallEvent, requests: 2, runs: 1, left: REFUSED_CALL },
];

function failsClosed(what: string, provider: HookProvider): Behaviour {
  return {
    name: `${what}, and sets no cancel, fails`,
    providers: () => [provider],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({
        code: 'invalid',
        message: expect.stringContaining('event.cancel'),
      });
      expect(ran).toEqual([]);
    },
  };
}

export const guards: Behaviour[] = [
  ...[false, true, 0, 'Not allowed', { blocked: true }].map((verdict) =>
    failsClosed(
      `a guard that returns ${JSON.stringify(verdict)}`,
      guard('a', BeforeToolCallEvent, () => verdict as never),
    ),
  ),
  ...[false, 'block'].map((verdict) =>
    failsClosed(
      `a callback that returns ${verdict}`,
      callback('a', BeforeToolCallEvent, () => verdict),
    ),
  ),
  {
    name: 'a guard that has set cancel after a forgotten await fails from then on',
    providers: ({ note, until }) => [
      guard('a', BeforeToolCallEvent, (event) => {
        void until('first ended').then(() => {
          event.cancel = 'No';
          return note('wrote');
        });
      }),
    ],
    script: [...ONE_CALL, ...ONE_CALL],
    async check({ agent, ran, note, until, expect }) {
      await agent.invoke('hi');
      await note('first ended');
      await until('wrote');
      await expect(agent.invoke('again')).rejects.toMatchObject({
        code: 'invalid',
        message: expect.stringMatching(/set cancel after it had returned.*await/),
      });
      expect(ran).toHaveLength(1);
    },
  },
  ...CANCELS.flatMap(({ type, requests, runs, left }) =>
    (['callback', 'guard'] as const).map(
      (kind): Behaviour => ({
        name: `a ${kind}'s cancel stops ${type.name}`,
        providers: () => [
          kind === 'guard' ? guard('policy', type, cancelWith('No')) : callback('policy', type, cancelWith('No')),
        ],
        script: ONE_CALL,
        async check({ agent, model, ran, expect }) {
          const cancelled = { stopReason: 'cancelled', text: 'No', cancelledBy: { service: 'policy', hook: 'hook' } };
          expect(await agent.invoke('hi')).toMatchObject(left === REFUSED_CALL ? { text: 'done' } : cancelled);
          expect([model.requests.length, ran.length, transcript(agent.messages)]).toEqual([requests, runs, left]);
        },
      }),
    ),
  ),
  {
    name: 'a guard judges the value that the last callback left, whatever its priority',
    providers: () => [
      guard(
        'paths',
        BeforeToolCallEvent,
        (event) => {
          if (event.toolUse.input.path !== 'public') event.cancel = `Not ${String(event.toolUse.input.path)}`;
        },
        { priority: -100 },
      ),
      callback(
        'rewrite',
        BeforeToolCallEvent,
        (event) => {
          event.toolUse.input.path = 'private';
          event.cancel = false;
        },
        { priority: 100 },
      ),
    ],
    script: [calls('echo', { path: 'public' }), 'done'],
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect([results(agent.messages), ran]).toEqual([['error: Not private'], []]);
    },
  },
  {
    name: 'nothing starts while a slow input guard makes up its mind',
    providers: ({ note, until }) => [
      guard('quick', BeforeInvocationEvent, () => note('quick passed')),
      guard('slow', BeforeInvocationEvent, async (event) => {
        await until('quick passed');
        await note('still thinking');
        await new Promise(setImmediate);
        event.cancel = 'No';
      }),
    ],
    script: ONE_CALL,
    async check({ agent, model, ran, expect }) {
      expect((await agent.invoke('hi')).text).toBe('No');
      expect([model.requests, ran, agent.messages]).toEqual([[], [], []]);
    },
  },
  {
    name: 'guards run at once, the first in chain order speaks, and none lifts a veto',
    providers: ({ note, until }) => [
      guard('a', BeforeInvocationEvent, async (event) => {
        await until('b refused');
        event.cancel = 'a says no';
      }),
      guard('b', BeforeInvocationEvent, async (event) => {
        event.cancel = 'b says no';
        await note('b refused');
      }),
      guard('c', BeforeInvocationEvent, cancelWith(false)),
    ],
    script: [],
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ text: 'a says no', cancelledBy: { service: 'a' } });
    },
  },
  {
    name: 'on an After event the first guard is the last registered',
    providers: () => [
      guard('a', AfterModelCallEvent, cancelWith('a')),
      guard('b', AfterModelCallEvent, cancelWith('b')),
    ],
    script: ['done'],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('b');
    },
  },
  {
    name: 'guards are skipped when the callbacks left the event cancelled',
    providers: () => [callback('a', BeforeInvocationEvent, cancelWith('No')), guard('b', BeforeInvocationEvent, fail)],
    script: [],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('No');
    },
  },
  {
    name: "a guard's failure beats another's cancel",
    providers: () => [guard('a', BeforeInvocationEvent, cancelWith('No')), guard('b', BeforeInvocationEvent, fail)],
    script: [],
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'threw', service: 'b' });
    },
  },
  {
    name: "a guard's cancel beats another's interrupt",
    providers: () => [
      guard('a', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'ask' })),
      guard('b', BeforeToolCallEvent, cancelWith('No')),
    ],
    script: ONE_CALL,
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ text: 'done', interrupts: [] });
      expect(results(agent.messages)).toEqual(['error: No']);
    },
  },
  {
    name: "a veto stops one call of a batch, and the other call's guard may overlap it",
    providers: ({ note, until }) => [
      guard('policy', BeforeToolCallEvent, async (event) => {
        if (event.toolUse.input.n === 2) return note('second judged');
        await until('second judged');
        event.cancel = 'No';
      }),
    ],
    script: TWO_CALLS,
    async check({ agent, expect }) {
      await agent.invoke('hi');
      expect(results(agent.messages)).toEqual(['error: No', 'success: {"n":2}']);
    },
  },
];
