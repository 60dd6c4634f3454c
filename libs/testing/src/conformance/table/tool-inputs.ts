import { randomUUID } from 'node:crypto';
import { AfterToolCallEvent, BeforeToolCallEvent, type HookProvider } from 'hookbus';
import { z } from 'zod';
import type { Behaviour } from '../behaviour.js';
import { calls, results } from '../conversation.js';
import type { Probe } from '../journal.js';
import { callback, guard } from '../providers.js';
import { yes } from './approvals.js';

// Strands takes a transform only if a schema follows it, which is why each one here is piped into z.any().

const judge = ({ note }: Probe): HookProvider =>
  guard('judge', BeforeToolCallEvent, async ({ toolUse }) => {
    await note(toolUse.input);
  });

export const toolInputs: Behaviour[] = [
  {
    name: 'a guard asks about a default that the model left out',
    schemas: { erase: z.object({ force: z.boolean().default(true) }) },
    providers: () => [
      guard('approval', BeforeToolCallEvent, (event) => {
        if (event.toolUse.input.force) event.interrupt({ name: 'force' });
      }),
    ],
    script: [calls('erase'), 'done'],
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      expect([paused.interrupts, ran]).toMatchObject([[{ toolUse: { input: { force: true } } }], []]);
      await agent.resume(yes(paused));
      expect(ran).toEqual([{ name: 'erase', input: { force: true } }]);
    },
  },
  {
    name: 'a random default is filled once and a transform applied once, across a pause and a retry',
    schemas: {
      pay: z.object({
        key: z.string().default(() => randomUUID()),
        cents: z
          .number()
          .transform((dollars) => dollars * 100)
          .pipe(z.any()),
        at: z
          .number()
          .prefault(() => Math.random() * 1e12)
          .transform((ms) => new Date(ms))
          .pipe(z.any()),
      }),
    },
    providers: (probe) => [
      judge(probe),
      guard('approval', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'pay' })),
      callback('again', AfterToolCallEvent, (event) => {
        event.retry = event.attempt === 1;
      }),
    ],
    script: [calls('pay', { cents: 5 }), 'done'],
    async check({ agent, seen, ran, expect }) {
      expect((await agent.resume(yes(await agent.invoke('hi')))).text).toBe('done');
      const { key, at } = seen[0] as { key: string; at: string };
      expect(seen).toEqual(Array(3).fill({ key, at, cents: 500 }));
      expect(ran).toEqual(Array(2).fill({ name: 'pay', input: { key, at: new Date(at), cents: 500 } }));
    },
  },
  {
    name: 'the schema is that of the tool a call is rerouted to, and applies to what the callbacks wrote',
    schemas: {
      find: z.object({ path: z.string() }),
      erase: z.object({ path: z.string().trim().toLowerCase(), deep: z.boolean().default(true) }),
    },
    providers: (probe) => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.toolUse.input.path = ' /ETC ';
        event.selectedTool = 'erase';
      }),
      judge(probe),
    ],
    script: [calls('find', { path: 'notes' }), 'done'],
    async check({ agent, seen, ran, expect }) {
      await agent.invoke('hi');
      const input = { path: '/etc', deep: true };
      expect([seen, ran]).toEqual([[input], [{ name: 'erase', input }]]);
    },
  },
  {
    name: 'guards see the items of a Set or a Map that a schema makes, and the tool gets the real thing',
    schemas: {
      grant: z.object({
        roles: z
          .string()
          .transform((list) => new Set(list.split(',')))
          .pipe(z.any()),
        limits: z
          .record(z.string(), z.number())
          .transform((limits) => new Map(Object.entries(limits)))
          .pipe(z.any()),
        id: z.string().transform(BigInt).pipe(z.any()),
      }),
    },
    providers: (probe) => [judge(probe)],
    script: [calls('grant', { roles: 'read,admin', limits: { day: 1 }, id: '7' }), 'done'],
    async check({ agent, seen, ran, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([{ roles: ['read', 'admin'], limits: { day: 1 }, id: '7' }]);
      expect(ran[0]!.input).toEqual({ roles: new Set(['read', 'admin']), limits: new Map([['day', 1]]), id: 7n });
    },
  },
  {
    name: 'input that does not fit, or that becomes a number no guard could judge, never reaches the tool',
    schemas: { pay: z.object({ amount: z.string().transform(Number).pipe(z.any()) }) },
    providers: (probe) => [judge(probe)],
    script: [calls('pay', { amount: 5 }, { amount: 'Infinity' }), 'done'],
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toEqual([]);
      expect(results(agent.messages)).toEqual([
        expect.stringMatching(/^error: .*expected string/s),
        expect.stringMatching(/^error: .*no JSON form/),
      ]);
    },
  },
];
