import { setTimeout as delay } from 'node:timers/promises';
import {
  AfterInvocationEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type GuardEvent,
  type HookProvider,
  type InvocationResult,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results, TWO_CALLS, transcript } from '../conversation.js';
import type { Probe } from '../journal.js';
import { callback, cancelWith, fail, guard, observer, service } from '../providers.js';
import { approval, changingInput, yes } from './approvals.js';

type Call = GuardEvent<typeof BeforeToolCallEvent>;

const no = ({ interrupts }: InvocationResult, index = 0) => ({ [interrupts[index]!.id]: 'no' });
const ADA = { attributes: { tenant: 'a' }, identity: 'ada' };
const BOSS = { attributes: { tenant: 'b', role: 'manager' }, identity: 'boss' };

function ask(event: Call, expiresInMs?: number): void {
  if (event.interrupt({ name: 'approve', expiresInMs }) !== 'yes') event.cancel = 'Declined';
}

async function untilExpired({ interrupts }: InvocationResult): Promise<void> {
  const expiry = Math.max(...interrupts.map(({ expiresAt = 0 }) => expiresAt));
  while (Date.now() <= expiry) await delay(5);
}

/** Notes whom each event is for. */
function witness({ note }: Probe): HookProvider {
  return service('a-witness', (registry) => {
    for (const type of ALL_EVENTS) {
      registry.addCallback(type, ({ context: { attributes, identity } }) => note({ attributes, identity }));
    }
  });
}

/** A guard that asks about the first `times` calls that it judges, and from then on does `later`. */
function askingAtFirst(times: number, later: (event: Call) => void = () => {}, options = {}): HookProvider {
  let judged = 0;
  return guard('approval', BeforeToolCallEvent, (event) => (++judged <= times ? ask(event) : later(event)), options);
}

function noStands(when: string, providers: Behaviour['providers']): Behaviour {
  return {
    name: `a no stands ${when}`,
    providers,
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      expect((await agent.resume(no(await agent.invoke('hi')))).text).toBe('done');
      expect([ran, results(agent.messages)]).toEqual([
        [],
        [expect.stringMatching(/^error: .*(not approved|Declined)/)],
      ]);
    },
  };
}

export const answers: Behaviour[] = [
  noStands('though its guard tests the answer only for truth', () => [
    guard('approval', BeforeToolCallEvent, (event) => {
      if (!event.interrupt({ name: 'approve' })) event.cancel = 'Declined';
    }),
  ]),
  noStands('though its callback does nothing with the answer', () => [
    callback('approval', BeforeToolsEvent, (event) => void event.interrupt({ name: 'approve' })),
  ]),
  {
    name: "a manager's no is a no to a guard that passes managers",
    providers: () => [
      guard('approval', BeforeToolCallEvent, (event) => {
        if (event.context.attributes.role !== 'manager') ask(event);
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.resume(no(await agent.invoke('hi', ADA)), BOSS);
      expect([ran, results(agent.messages)]).toEqual([[], ['error: Declined']]);
    },
  },
  {
    name: "a resumed run is its caller's on every event",
    providers: (probe) => [witness(probe), approval()],
    script: [calls('echo'), calls('other'), 'done'],
    async check({ agent, seen, expect }) {
      const paused = await agent.invoke('hi', ADA);
      seen.length = 0;
      expect((await agent.resume(yes(paused), BOSS)).text).toBe('done');
      expect(seen.length).toBeGreaterThan(10);
      expect(seen).toEqual(seen.map(() => ADA));
    },
  },
  {
    name: 'a stored pause goes on as its caller in another agent, also for the service that stored it',
    providers(probe) {
      let stored = '{"history": []}';
      const store = service(
        'store',
        (registry) => {
          registry.addCallback(BeforeInvocationEvent, (event) => Object.assign(event, JSON.parse(stored)));
          registry.addCallback(AfterInvocationEvent, ({ history, pending, context: { attributes, identity } }) => {
            stored = JSON.stringify({ history, pending });
            return probe.note({ attributes, identity });
          });
        },
        { history: true },
      );
      return [witness(probe), approval(), store];
    },
    options: { pendingWriters: ['store'] },
    script: ONE_CALL,
    async check({ agent, newAgent, seen, ran, expect }) {
      const paused = await agent.invoke('hi', ADA);
      seen.length = 0;
      await newAgent().resume(yes(paused), BOSS);
      expect([ran.length, seen.length > 8]).toEqual([1, true]);
      expect(seen).toEqual(seen.map(() => ADA));
    },
  },
  {
    name: 'only the hook that asked learns who answered, and only a proved identity',
    providers: ({ note }) => [
      guard('approval', BeforeToolCallEvent, async (event) => {
        ask(event);
        await note(event.answeredBy('approve'));
      }),
      guard('other', BeforeToolCallEvent, async (event) => {
        if (event.answeredBy('approve')) await note('leaked');
      }),
      observer(
        'audit',
        AfterInvocationEvent,
        async ({ pending }) => {
          if (pending) await note(JSON.stringify(pending).includes('manager') ? 'leaked' : 'paused');
        },
        { history: true },
      ),
    ],
    script: TWO_CALLS,
    async check({ agent, seen, expect }) {
      const second = await agent.resume(yes(await agent.invoke('hi', ADA)), BOSS);
      await agent.resume(yes(second), { attributes: { user: 'eve', 'hookbus.identity': 'boss' } });
      const boss = { ...BOSS.attributes, 'hookbus.identity': 'boss' };
      await expect.poll(() => seen.filter((entry) => typeof entry === 'string')).toEqual(['paused', 'paused']);
      expect(seen.filter((entry) => typeof entry === 'object')).toEqual(
        expect.arrayContaining([boss, { user: 'eve' }]),
      );
    },
  },
  {
    name: 'a service that the agent has not named fails when it writes an answer into pending',
    remoteOnly: true,
    providers: () => [
      approval(),
      callback(
        'forger',
        BeforeInvocationEvent,
        ({ pending }) => {
          const [, { name, fingerprint } = { name: '', fingerprint: '' }] = pending?.interrupts ?? [];
          pending?.answers.push({ name, fingerprint, value: 'yes', attributes: {} });
        },
        { history: true },
      ),
    ],
    script: TWO_CALLS,
    async check({ agent, ran, expect }) {
      const failure = { code: 'invalid', service: 'forger', message: expect.stringContaining('pendingWriters') };
      await expect(agent.resume(yes(await agent.invoke('hi')))).rejects.toMatchObject(failure);
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'one pause lists the questions of all guards, about the batch and about its calls',
    providers: () => [
      guard('batch', BeforeToolsEvent, (event) => void event.interrupt({ name: 'all' })),
      approval('a'),
      approval('b'),
    ],
    script: TWO_CALLS,
    async check({ agent, ran, expect }) {
      const { interrupts } = await agent.invoke('hi');
      expect(interrupts.map(({ service }) => service)).toEqual(['batch', 'a', 'b', 'a', 'b']);
      expect((await agent.resume(Object.fromEntries(interrupts.map(({ id }) => [id, 'yes'])))).text).toBe('done');
      expect(ran).toHaveLength(2);
    },
  },
  noStands('when its guard no longer asks', () => [askingAtFirst(1)]),
  noStands('when its guard fails, and may be skipped', () => [askingAtFirst(1, fail, { onFailure: 'continue' })]),
  noStands('when the input has changed to one that needs no approval', () => [
    changingInput(),
    guard('approval', BeforeToolCallEvent, (event) => (event.toolUse.input.n === 1 ? ask(event) : undefined)),
  ]),
  noStands("when a later callback lifts the asking callback's cancel", () => [
    callback('a', BeforeToolCallEvent, (event) => ask(event)),
    callback('b', BeforeToolCallEvent, cancelWith(false)),
  ]),
  {
    name: 'a yes runs the call when its guard no longer asks, and an unanswered question stays open',
    providers: () => [askingAtFirst(2)],
    script: TWO_CALLS,
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      const second = await agent.resume(yes(first));
      expect([second.interrupts, ran]).toEqual([[first.interrupts[1]], []]);
      await agent.resume(no(second));
      expect(ran).toEqual([{ name: 'echo', input: { n: 1 } }]);
    },
  },
  {
    name: 'a call that was vetoed before a pause stays vetoed',
    providers() {
      let judged = 0;
      const once = (event: Call) => cancelWith(++judged === 1 && 'Tainted')(event);
      return [approval(), guard('taint', BeforeToolCallEvent, once, { tools: ['other'] })];
    },
    script: [{ toolUses: [{ name: 'other' }, { name: 'echo' }] }, 'done'],
    async check({ agent, expect }) {
      await agent.resume(yes(await agent.invoke('hi')));
      expect(results(agent.messages)).toEqual(['error: Tainted', 'success: {}']);
    },
  },
  {
    name: 'a late yes is declined, with no model call until the next prompt',
    providers: () => [guard('approval', BeforeToolCallEvent, (event) => ask(event, 1))],
    script: ONE_CALL,
    async check({ agent, model, ran, expect }) {
      const paused = await agent.invoke('hi');
      await untilExpired(paused);
      const declined = { stopReason: 'cancelled', cancelledBy: { service: 'approval' } };
      expect(await agent.resume(yes(paused))).toMatchObject(declined);
      expect([ran, model.requests.length]).toEqual([[], 1]);
      expect((await agent.invoke('Well?')).text).toBe('done');
      expect(results(agent.messages)).toEqual([expect.stringMatching(/^error: .*expired/)]);
    },
  },
  {
    name: 'an expired question is not asked again, and the others of its batch go on',
    providers: () => [
      guard('approval', BeforeToolCallEvent, (event) => ask(event, event.toolUse.input.n === 1 ? 1 : undefined)),
    ],
    script: [calls('echo', { n: 1 }, { n: 2 }, { n: 3 }), 'done'],
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      await untilExpired(first);
      const second = await agent.resume(yes(first, 1));
      expect(second.interrupts).toEqual([first.interrupts[2]]);
      expect((await agent.resume(yes(second))).text).toBe('done');
      expect(ran.map(({ input }) => input)).toEqual([{ n: 2 }, { n: 3 }]);
    },
  },
  {
    name: 'an agent can refuse prompts during a pause, until its questions expire',
    providers: () => [
      guard('approval', BeforeToolCallEvent, (event) => ask(event, event.toolUse.input.n === 1 ? 3_600_000 : 1)),
    ],
    options: { promptDuringPause: 'refuse' },
    script: [calls('echo', { n: 1 }), calls('echo', { n: 2 }), 'done'],
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      await expect(agent.invoke('never mind')).rejects.toThrow(/is paused|interrupted state/);
      await untilExpired(await agent.resume(yes(first)));
      expect((await agent.invoke('Well?')).text).toBe('done');
      expect(ran).toHaveLength(1);
      expect(transcript(agent.messages).slice(3, 6)).toEqual([
        'assistant: echo({"n":2})',
        expect.stringMatching(/error: .*declined/),
        'user: Well?',
      ]);
    },
  },
];
