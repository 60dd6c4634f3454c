import { setTimeout as delay } from 'node:timers/promises';
import { AfterToolCallEvent, BeforeToolCallEvent, BeforeToolsEvent, textOf } from 'hookbus';
import type { ScriptedTurn } from 'hookbus/models';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results } from '../conversation.js';
import { callback, guard } from '../providers.js';
import { approval, yes } from './approvals.js';
import { DELEGATES } from './sub-agents.js';

const BESIDE_A_SIBLING = [{ toolUses: [{ name: 'other' }, { name: 'helper', input: { input: 'Go' } }] }, 'all done'];
const UNFINISHED = 'error: The sub-agent was stopped before it had finished. Its earlier calls may have run.';

/** Echoes its task, and then reports the result, in whatever order several sub-agents get their turns. */
const echoTask: ScriptedTurn = ({ messages }) =>
  messages.length === 1 ? calls('echo', { task: textOf(messages[0]!) }) : results(messages).join();

export const subAgentPauses: Behaviour[] = [
  {
    name: "a sub-agent's question pauses the parent, and no call that had ended runs again",
    providers: ({ note }) => [
      approval(),
      callback('watch', AfterToolCallEvent, ({ toolUse, outcome }) => note(`${toolUse.name} ${outcome}`), {
        tools: ['helper', 'other'],
      }),
    ],
    script: BESIDE_A_SIBLING,
    helperScript: [calls('broken'), ...ONE_CALL],
    async check({ agent, model, helperModel, ran, seen, expect }) {
      const paused = await agent.invoke('hi');
      const toolUse = { name: 'echo', input: { n: 1 } };
      const asked = { service: 'approval', toolUse, subAgent: { name: 'helper', toolUses: [toolUse] } };
      expect(paused).toMatchObject({ stopReason: 'interrupt', interrupts: [asked] });
      expect((await agent.resume(yes(paused))).text).toBe('all done');
      expect(ran.map(({ name }) => name)).toEqual(['other', 'broken', 'echo']);
      expect(results(agent.messages)).toEqual(['success: other ran', 'success: done']);
      expect(seen).toEqual(['other ok', 'helper interrupted', 'helper ok']);
      expect([model.requests.length, helperModel.requests.length]).toEqual([2, 3]);
    },
  },
  {
    name: "an approval holds for one call of a sub-agent, and can't be used again",
    providers: () => [approval()],
    script: DELEGATES,
    helperScript: [calls('echo', { n: 1 }), ...ONE_CALL],
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      const second = await agent.resume(yes(first));
      await expect(agent.resume(yes(first))).rejects.toMatchObject({ code: 'unknown_interrupt' });
      expect([second.stopReason, ran.length]).toEqual(['interrupt', 1]);
      await agent.resume(yes(second));
      expect(ran).toHaveLength(2);
    },
  },
  {
    name: 'sub-agents that pause side by side are answered one at a time, each for its own call',
    providers: () => [approval()],
    script: [calls('helper', { input: 'a' }, { input: 'b' }), 'all done'],
    helperScript: Array(4).fill(echoTask),
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      expect(paused.interrupts.map(({ reason }) => reason)).toEqual([{ task: 'a' }, { task: 'b' }]);
      const half = await agent.resume(yes(paused, 1));
      expect(half.interrupts).toEqual([paused.interrupts[0]]);
      await agent.resume({ [half.interrupts[0]!.id]: 'no' });
      expect(ran).toEqual([{ name: 'echo', input: { task: 'b' } }]);
      expect(results(agent.messages)).toEqual(['success: error: Declined', 'success: success: {"task":"b"}']);
    },
  },
  {
    name: 'a sub-agent goes on as the caller, and only the hook that asked is told who answered',
    providers: ({ note }) => [
      guard(
        'ask',
        BeforeToolsEvent,
        async (event) => {
          event.interrupt({ name: 'batch' });
          await note([event.context.attributes, event.answeredBy('batch')]);
        },
        { agents: ['helper'] },
      ),
    ],
    script: DELEGATES,
    helperScript: ONE_CALL,
    async check({ agent, seen, expect }) {
      const paused = await agent.invoke('hi', { attributes: { user: 'caller' } });
      expect(paused.interrupts).toMatchObject([{ subAgent: { toolUses: [{ name: 'echo' }] } }]);
      await agent.resume(yes(paused), { attributes: { user: 'approver' } });
      expect(seen).toEqual([[{ user: 'caller' }, { user: 'approver' }]]);
    },
  },
  {
    name: 'an approval to delegate is not asked for again when the sub-agent pauses, and approves nothing in it',
    providers: () => [
      guard('ask', BeforeToolCallEvent, (event) => {
        if (event.interrupt({ name: 'approve', reason: event.toolUse.name }) !== 'yes') event.cancel = true;
      }),
    ],
    script: DELEGATES,
    helperScript: ONE_CALL,
    async check({ agent, ran, expect }) {
      const inHelper = await agent.resume(yes(await agent.invoke('hi')));
      expect([inHelper.interrupts, ran]).toMatchObject([[{ reason: 'echo' }], []]);
      expect([(await agent.resume(yes(inHelper))).text, ran.length]).toEqual(['all done', 1]);
    },
  },
  {
    name: 'a guard that refuses the delegating call by the time of the answer keeps the sub-agent from going on',
    providers: () => [
      approval(),
      guard('closed', BeforeToolCallEvent, (event) => {
        if (event.invocationState.closed) event.cancel = 'Closed';
      }),
    ],
    script: BESIDE_A_SIBLING,
    helperScript: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.resume(yes(await agent.invoke('hi')), { invocationState: { closed: true } });
      expect([ran.length, results(agent.messages)]).toEqual([1, ['success: other ran', 'error: Closed']]);
    },
  },
  {
    name: "a new question about the delegating call keeps the sub-agent's pause, and the calls that had ended",
    providers: () => [
      approval(),
      guard('late', BeforeToolCallEvent, (event) => {
        if (event.invocationState.stricter && event.toolUse.name === 'helper') event.interrupt({ name: 'go-on' });
      }),
    ],
    script: BESIDE_A_SIBLING,
    helperScript: ONE_CALL,
    async check({ agent, ran, expect }) {
      const stricter = { invocationState: { stricter: true } };
      const both = await agent.resume(yes(await agent.invoke('hi')), stricter);
      expect([both.interrupts.map(({ name }) => name), ran.length]).toEqual([['go-on', 'approve'], 1]);
      await agent.resume({ ...yes(both), ...yes(both, 1) }, stricter);
      expect([ran.length, results(agent.messages)]).toEqual([2, ['success: other ran', 'success: done']]);
    },
  },
  {
    name: "a new prompt declines a sub-agent's call, and keeps the results of the calls that had ended",
    providers: () => [approval()],
    script: BESIDE_A_SIBLING,
    helperScript: ONE_CALL,
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      await agent.invoke('never mind');
      await expect(agent.resume(yes(paused))).rejects.toMatchObject({ code: 'unknown_interrupt' });
      expect([ran.length, results(agent.messages)]).toEqual([1, ['success: other ran', UNFINISHED]]);
    },
  },
  {
    name: "a late answer to a sub-agent's question runs nothing, and calls no model",
    providers: () => [
      guard('ask', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'approve', expiresInMs: 1 }), {
        tools: ['echo'],
      }),
    ],
    script: BESIDE_A_SIBLING,
    helperScript: ONE_CALL,
    async check({ agent, model, helperModel, ran, expect }) {
      const paused = await agent.invoke('hi');
      await delay(5);
      expect(await agent.resume(yes(paused))).toMatchObject({
        stopReason: 'cancelled',
        cancelledBy: { service: 'ask' },
      });
      expect([ran.length, model.requests.length, helperModel.requests.length]).toEqual([1, 1, 1]);
      expect(results(agent.messages)).toEqual(['success: other ran', expect.stringContaining('expired')]);
    },
  },
];
