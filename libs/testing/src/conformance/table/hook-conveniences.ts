import { setTimeout as delay } from 'node:timers/promises';
import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results } from '../conversation.js';
import { callback, cancelWith, guard, service } from '../providers.js';

const AFTER_EVENTS = [AfterModelCallEvent, AfterToolCallEvent, AfterToolsEvent, AfterInvocationEvent];

export const hookConveniences: Behaviour[] = [
  {
    name: 'one callback and one guard can each be added to a list of events',
    providers: ({ note }) => [
      service('both', (registry) => {
        registry.addCallback([BeforeInvocationEvent, BeforeToolsEvent], ({ type }) => note(type));
        const refuseCalls = (event: { type: string; cancel?: boolean | string }) => {
          if (event.type === 'BeforeToolCall') event.cancel = 'No';
        };
        registry.addGuard([BeforeModelCallEvent, BeforeToolCallEvent], refuseCalls, { name: 'screen' });
      }),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect([seen, results(agent.messages)]).toEqual([['BeforeInvocation', 'BeforeTools'], ['error: No']]);
    },
  },
  {
    name: 'each After event says how long its step took',
    providers: ({ note }) => [
      service('stopwatch', (registry) => {
        registry.addCallback(AFTER_EVENTS, ({ type, durationMs }) => note([type, durationMs >= 15]));
      }),
    ],
    script: [() => delay(20, calls('wait')), () => delay(20, 'done')],
    async check({ agent, seen, note, until, expect }) {
      const running = agent.invoke('hi');
      await until('tool waits');
      await delay(20);
      await note('release tool');
      await running;
      const types = ['AfterModelCall', 'AfterToolCall', 'AfterTools', 'AfterModelCall', 'AfterInvocation'];
      expect(seen.filter(Array.isArray)).toEqual(types.map((type) => [type, true]));
    },
  },
  {
    name: 'a tool that did not run took no time',
    providers: ({ note }) => [
      guard('no', BeforeToolCallEvent, cancelWith(true)),
      callback('stopwatch', AfterToolCallEvent, ({ durationMs }) => note(durationMs)),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([0]);
    },
  },
  {
    name: "invocationState starts as the caller gave it, and the caller's own object is left alone",
    providers: ({ note }) => [
      callback('a', BeforeInvocationEvent, async ({ invocationState }) => {
        await note({ ...invocationState });
        invocationState.request = 'changed';
      }),
    ],
    script: ['first', 'second'],
    async check({ agent, seen, expect }) {
      const invocationState = { request: 'r1' };
      await agent.invoke('hi', { invocationState });
      await agent.invoke('again');
      expect([seen, invocationState]).toEqual([[{ request: 'r1' }, {}], { request: 'r1' }]);
    },
  },
  ...Object.entries({
    'appends to': (prompt: unknown) => `${prompt as string} Be brief.`,
    'puts text before': (prompt: unknown) => `Be brief.\n${prompt as string}`,
  }).map(
    ([edits, edit]): Behaviour => ({
      name: `a hook that ${edits} a missing system prompt sends only its own text`,
      providers: () => [
        callback('a', BeforeModelCallEvent, (event) => {
          if (event.messages.length === 1) event.systemPrompt = edit(event.systemPrompt);
        }),
      ],
      options: { systemPrompt: undefined },
      script: ONE_CALL,
      async check({ agent, model, expect }) {
        await agent.invoke('hi');
        expect(model.requests.map(({ systemPrompt }) => systemPrompt)).toEqual(['Be brief.', undefined]);
      },
    }),
  ),
  ...['', ' \n'].map(
    (blank): Behaviour => ({
      name: `an endTurn of ${JSON.stringify(blank)} lets the run go on`,
      providers: () => [
        callback('a', AfterToolsEvent, (event) => {
          event.endTurn = blank;
        }),
      ],
      script: ONE_CALL,
      async check({ agent, expect }) {
        expect((await agent.invoke('hi')).text).toBe('done');
      },
    }),
  ),
];
