import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  MessageAddedEvent,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results, transcript } from '../conversation.js';
import { callback, cancelWith, fail, guard, service } from '../providers.js';

export const DELEGATES = [calls('helper', { input: 'Look it up' }), 'all done'];

const IN_HELPER = { agents: ['helper'] };

export const subAgents: Behaviour[] = [
  {
    name: "a sub-agent runs as the caller, says who it works for, and its answer is the call's result",
    providers: ({ note }) => [
      callback('watch', BeforeInvocationEvent, ({ context, invocationState }) => note({ ...context, invocationState })),
    ],
    options: { sessionId: 's1' },
    script: DELEGATES,
    helperScript: ONE_CALL,
    async check({ agent, helperModel, seen, expect }) {
      const caller = { attributes: { tenant: 'a' }, identity: 'ann', invocationState: { request: 'r1' } };
      await agent.invoke('hi', caller);
      const [parent, child] = seen as { invocationId: string; sessionId: string }[];
      const ancestors = [{ agent: 'analyst', sessionId: 's1', invocationId: parent!.invocationId }];
      expect(child).toMatchObject({ agent: 'helper', ...caller, ancestors });
      expect(child!.sessionId).not.toBe('s1');
      expect(transcript(helperModel.requests[0]!.messages)).toEqual(['user: Look it up']);
      expect(results(agent.messages)).toEqual(['success: done']);
    },
  },
  {
    name: 'a guard for the parent binds its sub-agent, and one for another agent does not',
    providers: () => [
      guard('for-others', BeforeInvocationEvent, cancelWith('Wrong agent'), { agents: ['billing'] }),
      guard('for-parent', BeforeToolCallEvent, cancelWith('No echo'), { agents: ['analyst'], tools: ['echo'] }),
    ],
    script: DELEGATES,
    helperScript: ONE_CALL,
    async check({ agent, helperModel, ran, expect }) {
      await agent.invoke('hi');
      expect([ran, results(helperModel.requests[1]!.messages)]).toEqual([[], ['error: No echo']]);
    },
  },
  {
    name: "a guard in the parent's own process binds its sub-agent",
    providers: () => [callback('idle', BeforeInvocationEvent, () => {})],
    local: () => [guard('local-guard', BeforeToolCallEvent, cancelWith('No echo'), { tools: ['echo'] })],
    script: DELEGATES,
    helperScript: ONE_CALL,
    async check({ agent, helperModel, ran, expect }) {
      await agent.invoke('hi');
      expect([ran, results(helperModel.requests[1]!.messages)]).toEqual([[], ['error: No echo']]);
    },
  },
  ...[BeforeInvocationEvent, BeforeToolCallEvent, AfterModelCallEvent, AfterInvocationEvent].map(
    (type): Behaviour => ({
      name: `a hook that fails on a sub-agent's ${type.name} ends the parent, whose model never reads of it`,
      providers: ({ note }) => [
        callback('broken', type, fail, IN_HELPER),
        callback('watch', AfterToolCallEvent, ({ outcome }) => note(outcome), { tools: ['helper'] }),
      ],
      script: DELEGATES,
      helperScript: ONE_CALL,
      async check({ agent, model, seen, expect }) {
        await expect(agent.invoke('hi')).rejects.toMatchObject({ name: 'HookError', service: 'broken' });
        expect([model.requests.length, seen]).toEqual([1, ['hook_failed']]);
        expect(results(agent.messages)).toEqual([expect.stringMatching(/^error: The sub-agent was stopped/)]);
      },
    }),
  ),
  {
    name: "a hook that fails on the error of a sub-agent's model ends the parent too",
    providers: () => [callback('broken', AfterModelCallEvent, fail, IN_HELPER)],
    script: DELEGATES,
    helperScript: [new Error('model broke')],
    async check({ agent, model, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ service: 'broken' });
      expect(model.requests).toHaveLength(1);
    },
  },
  {
    name: "a refusal of a sub-agent, and its model's error, are error results for the parent",
    providers: () => [
      guard('screen', BeforeInvocationEvent, (event) => {
        if (transcript(event.messages as never).includes('user: forbidden')) event.cancel = 'Not that';
      }),
    ],
    script: [calls('helper', { input: 'forbidden' }, { input: 'fine' }), 'all done'],
    helperScript: [new Error('model broke')],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('all done');
      expect(results(agent.messages)).toEqual(['error: Not that', 'error: model broke']);
    },
  },
  {
    name: "each model call is reported once, and the parent's usage has them all",
    providers: ({ note }) => [callback('meter', AfterModelCallEvent, ({ usage }) => note(usage?.inputTokens))],
    script: DELEGATES,
    helperScript: ONE_CALL,
    async check({ agent, seen, expect }) {
      const { usage } = await agent.invoke('hi');
      expect(seen).toHaveLength(4);
      expect(usage.inputTokens).toBe((seen as number[]).reduce((sum, tokens) => sum + tokens));
    },
  },
  {
    name: 'an abort stops a sub-agent, which ends before its parent does',
    providers: ({ note }) => [
      callback('watch', AfterInvocationEvent, ({ context, error }) => note([context.agent, error?.code])),
    ],
    script: DELEGATES,
    helperScript: [calls('wait')],
    async check({ agent, seen, until, expect }) {
      const controller = new AbortController();
      const running = agent.invoke('hi', { signal: controller.signal });
      await until('tool waits');
      controller.abort(new Error('left'));
      await expect(running).rejects.toThrow('left');
      expect(seen.slice(1)).toEqual([
        ['helper', 'aborted'],
        ['analyst', 'aborted'],
      ]);
    },
  },
  {
    name: "the parent's session manager and conversation manager leave a sub-agent alone, but for their guards",
    providers: ({ note }) =>
      ['session-manager', 'conversation-manager'].map((name) =>
        service(
          name,
          (registry) => {
            registry.addCallback(MessageAddedEvent, ({ context }) => note(`callback in ${context.agent}`));
            registry.addGuard(BeforeModelCallEvent, ({ context }) => note(`guard in ${context.agent}`));
          },
          { history: true, agents: ['analyst'] },
        ),
      ),
    script: DELEGATES,
    helperScript: ['done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect([...new Set(seen)]).toEqual(['callback in analyst', 'guard in analyst', 'guard in helper']);
    },
  },
  {
    name: "sub-agents that work side by side share the conversation's state, and no write is lost",
    providers: ({ note }) => [
      callback(
        'count',
        BeforeModelCallEvent,
        async ({ conversationState: state }) => {
          state.calls = Number(state.calls ?? 0) + 1;
          await note(state.calls);
        },
        { history: true },
      ),
    ],
    script: [calls('helper', { input: 'a' }, { input: 'b' }, { input: 'c' }), 'all done'],
    helperScript: ['done', 'done', 'done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([1, 2, 3, 4, 5]);
    },
  },
];
