import {
  AfterInvocationEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type HookProvider,
  type InvocationResult,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results, TWO_CALLS, transcript } from '../conversation.js';
import { callback, cancelWith, guard, service } from '../providers.js';

export function approval(name = 'approval'): HookProvider {
  return guard(
    name,
    BeforeToolCallEvent,
    (event) => {
      if (event.interrupt({ name: 'approve', reason: event.toolUse.input }) !== 'yes') event.cancel = 'Declined';
    },
    { tools: ['echo'] },
  );
}

/** Leaves a call alone the first time, and from then on sets its `n` to 1000. */
export function changingInput(): HookProvider {
  let judged = 0;
  return callback('a', BeforeToolCallEvent, ({ toolUse }) => {
    if (++judged > 1) toolUse.input.n = 1000;
  });
}

export const yes = ({ interrupts }: InvocationResult, index = 0) => ({ [interrupts[index]!.id]: 'yes' });

export const approvals: Behaviour[] = [
  {
    name: 'an interrupt pauses the whole batch, and an answer runs each tool once',
    providers: () => [approval()],
    script: [{ toolUses: [{ name: 'other' }, { name: 'echo', input: { n: 1 } }] }, 'done'],
    async check({ agent, model, ran, expect }) {
      const paused = await agent.invoke('hi');
      const asked = { id: expect.any(String), name: 'approve', reason: { n: 1 }, service: 'approval' };
      expect(paused).toMatchObject({ stopReason: 'interrupt', interrupts: [asked] });
      expect(ran).toEqual([]);
      expect(await agent.resume(yes(paused))).toMatchObject({ text: 'done', interrupts: [] });
      expect(results(agent.messages)).toEqual(['success: other ran', 'success: {"n":1}']);
      expect([ran.length, model.requests.length]).toEqual([2, 2]);
    },
  },
  {
    name: 'a callback on BeforeTools pauses even if it catches the throw, and gets a falsy answer as it is',
    providers: ({ note }) => [
      callback('a', BeforeToolsEvent, async (event) => {
        try {
          await note(event.interrupt({ name: 'approve' }));
        } catch {
          event.cancel = 'Caught';
        }
      }),
    ],
    script: [calls('echo'), calls('echo'), 'done'],
    async check({ agent, ran, seen, expect }) {
      const first = await agent.invoke('hi');
      expect([first.stopReason, ran]).toEqual(['interrupt', []]);
      const second = await agent.resume({ [first.interrupts[0]!.id]: false });
      await agent.resume({ [second.interrupts[0]!.id]: null });
      expect([seen, ran.length]).toEqual([[false, null], 2]);
    },
  },
  {
    name: 'an answer does not hold for a changed input',
    providers: () => [changingInput(), approval()],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      const second = await agent.resume(yes(first));
      expect(second).toMatchObject({ stopReason: 'interrupt', interrupts: [{ reason: { n: 1000 } }] });
      expect(second.interrupts[0]!.id).not.toBe(first.interrupts[0]!.id);
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'an answer holds for neither another hook nor a later call that looks the same',
    providers: () => [approval('a'), approval('b')],
    script: Array(2).fill({ toolUses: [{ name: 'echo', toolUseId: 'same' }] }),
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      const second = await agent.resume(yes(first));
      expect(first.interrupts).toMatchObject([{ service: 'a' }, { service: 'b' }]);
      expect(second.interrupts).toEqual([first.interrupts[1]]);
      expect(ran).toEqual([]);
      expect(await agent.resume(yes(second))).toMatchObject({ interrupts: [{ service: 'a' }, { service: 'b' }] });
      expect(ran).toHaveLength(1);
    },
  },
  {
    name: "partial answers are kept, each with its own answerer's attributes, and the other question keeps its id",
    providers: () => [
      guard('approval', BeforeToolCallEvent, (event) => {
        const answer = event.interrupt({ name: 'approve' });
        event.cancel = `${String(event.answeredBy('approve')?.user)} said ${String(answer)}`;
      }),
    ],
    script: [calls('echo', {}, {}), 'done'],
    async check({ agent, expect }) {
      const first = await agent.invoke('hi', { attributes: { user: 'caller' } });
      const second = await agent.resume(yes(first), { attributes: { user: 'ann' } });
      expect(second.interrupts).toEqual([first.interrupts[1]]);
      await agent.resume({ [second.interrupts[0]!.id]: 'no' }, { attributes: { user: 'bob' } });
      expect(results(agent.messages)).toEqual(['error: ann said yes', 'error: bob said no']);
    },
  },
  {
    name: 'an unknown id leaves the pause as it was, and a used id runs nothing',
    providers: () => [approval()],
    script: TWO_CALLS,
    async check({ agent, ran, expect }) {
      const refusal = { code: 'unknown_interrupt' };
      const paused = await agent.invoke('hi');
      await expect(agent.resume({ ...yes(paused), unknown: 'yes' })).rejects.toMatchObject(refusal);
      await agent.resume(yes(paused));
      await expect(agent.resume(yes(paused))).rejects.toMatchObject(refusal);
      expect(ran).toEqual([]);
      await agent.resume(yes(paused, 1));
      await expect(agent.resume(yes(paused, 1))).rejects.toMatchObject(refusal);
      expect(ran).toHaveLength(2);
    },
  },
  {
    name: 'a new prompt declines the pending calls, unless it is itself refused',
    providers: () => [
      approval(),
      guard('input', BeforeInvocationEvent, (event) => cancelWith(event.context.attributes.bad === true)(event)),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      await agent.invoke('attack', { attributes: { bad: true } });
      expect(agent.messages).toHaveLength(2);
      await agent.invoke('never mind');
      expect(transcript(agent.messages).slice(2)).toEqual([
        expect.stringMatching(/error: .*declined/),
        'user: never mind',
        'assistant: done',
      ]);
      await expect(agent.resume(yes(paused))).rejects.toMatchObject({ code: 'unknown_interrupt' });
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'a resumed batch is judged again, in a new invocation',
    providers({ note }) {
      let judged = 0;
      return [
        approval(),
        guard('freeze', BeforeToolCallEvent, async (event) => {
          await note(event.context.invocationId);
          if (++judged > 1) event.cancel = 'Frozen';
        }),
      ];
    },
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.resume(yes(await agent.invoke('hi')));
      expect(results(agent.messages)).toEqual(['error: Frozen']);
      expect(new Set(seen).size).toBe(2);
    },
  },
  {
    name: 'a hidden tool stays hidden across a pause',
    providers: () => [approval(), callback('hider', BeforeModelCallEvent, (event) => event.toolSpecs.splice(1))],
    script: [{ toolUses: [{ name: 'echo' }, { name: 'other' }] }, 'done'],
    async check({ agent, ran, expect }) {
      await agent.resume(yes(await agent.invoke('hi')));
      expect(ran).toMatchObject([{ name: 'echo' }]);
    },
  },
  {
    name: 'a retry whose input would need a new approval does not run',
    providers: () => [
      callback('a', BeforeToolCallEvent, (event) => Object.assign(event.toolUse.input, event.invocationState)),
      approval(),
      callback('again', AfterToolCallEvent, (event) => {
        if (event.outcome !== 'ok') return;
        event.invocationState.n = 1000;
        event.retry = true;
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.resume(yes(await agent.invoke('hi')));
      expect(ran).toEqual([{ name: 'echo', input: { n: 1 } }]);
      expect(results(agent.messages)).toEqual([expect.stringMatching(/^error: .*approval/)]);
    },
  },
  {
    name: 'hooks can store a pause as JSON, and restore it in another agent',
    providers() {
      let stored = '{"history": []}';
      return [
        approval(),
        service(
          'store',
          (registry) => {
            registry.addCallback(BeforeInvocationEvent, (event) => Object.assign(event, JSON.parse(stored)));
            registry.addCallback(AfterInvocationEvent, ({ history, pending }) => {
              stored = JSON.stringify({ history, pending });
            });
          },
          { history: true },
        ),
      ];
    },
    options: { pendingWriters: ['store'] },
    script: ONE_CALL,
    async check({ agent, newAgent, ran, expect }) {
      const paused = await agent.invoke('hi');
      expect((await newAgent().resume(yes(paused))).text).toBe('done');
      await expect(agent.resume(yes(paused))).rejects.toMatchObject({ code: 'unknown_interrupt' });
      expect(ran).toHaveLength(1);
    },
  },
];
