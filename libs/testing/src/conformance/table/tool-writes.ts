import {
  AfterToolCallEvent,
  AfterToolsEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results, TWO_CALLS, textResult, transcript } from '../conversation.js';
import { callback, cancelWith, guard, service } from '../providers.js';

export const toolWrites: Behaviour[] = [
  {
    name: 'a cancelled batch gets an error for each call, and no per-tool events',
    providers: ({ note }) => [
      callback('stop', BeforeToolsEvent, cancelWith('Not now')),
      service('watch', (registry) => {
        for (const type of [BeforeToolCallEvent, AfterToolCallEvent]) registry.addCallback(type, () => note(type.name));
        registry.addCallback(AfterToolsEvent, (event) => note(event.outcome));
      }),
    ],
    script: TWO_CALLS,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(results(agent.messages)).toEqual(['error: Not now', 'error: Not now']);
      expect(seen).toEqual(['cancelled']);
    },
  },
  {
    name: 'selectedTool runs another tool, and later hooks see both names',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.selectedTool = 'other';
      }),
      callback('b', BeforeToolCallEvent, (event) => note([event.requestedTool, event.toolUse.name])),
      callback('c', AfterToolCallEvent, (event) => note(event.toolUse.name)),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([['echo', 'other'], 'other']);
      expect(ran).toEqual([{ name: 'other', input: { n: 1 } }]);
      expect(transcript(agent.messages).slice(1, 3)).toEqual(['assistant: echo({"n":1})', 'user: success: other ran']);
    },
  },
  {
    name: 'a later hook can undo a reroute',
    providers: () => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.selectedTool = 'other';
      }),
      callback('b', BeforeToolCallEvent, (event) => {
        event.selectedTool = undefined;
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toMatchObject([{ name: 'echo' }]);
    },
  },
  {
    name: 'a hook may reroute to a hidden tool, but not to a missing one',
    providers: () => [
      callback('hider', BeforeModelCallEvent, (event) => {
        event.toolSpecs = event.toolSpecs.filter(({ name }) => name === 'echo');
      }),
      callback('router', BeforeToolCallEvent, (event) => {
        event.selectedTool = String(event.toolUse.input.to);
      }),
    ],
    script: [calls('echo', { to: 'other' }, { to: 'absent' }), 'done'],
    async check({ agent, expect }) {
      await agent.invoke('hi');
      expect(results(agent.messages)).toEqual(['success: other ran', expect.stringMatching(/^error: .*absent/)]);
    },
  },
  {
    name: 'a call to a hidden tool does not run by being rerouted',
    providers: () => [
      callback('hider', BeforeModelCallEvent, (event) => {
        event.toolSpecs = event.toolSpecs.filter(({ name }) => name !== 'echo');
      }),
      callback('router', BeforeToolCallEvent, (event) => {
        event.selectedTool = 'other';
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toEqual([]);
      expect(results(agent.messages)).toEqual(['error: There is no tool named "echo".']);
    },
  },
  {
    name: 'a result on BeforeToolCall answers without running the tool',
    providers: ({ note }) => [
      callback('cache', BeforeToolCallEvent, (event) => {
        event.result = textResult(event.toolUse, 'cached');
      }),
      callback('log', AfterToolCallEvent, (event) => note(event.outcome)),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      await agent.invoke('hi');
      expect([results(agent.messages), seen, ran]).toEqual([['success: cached'], ['mocked'], []]);
    },
  },
  {
    name: 'cancel beats result on BeforeToolCall, and the model reads nothing about hooks',
    providers: () => [
      callback('policy', BeforeToolCallEvent, cancelWith(true)),
      callback('replay', BeforeToolCallEvent, (event) => {
        event.result = textResult(event.toolUse, 'cached');
      }),
    ],
    script: ONE_CALL,
    async check({ agent, model, expect }) {
      await agent.invoke('hi');
      expect(results(agent.messages)).toEqual([expect.stringMatching(/^error: \w/)]);
      expect(JSON.stringify(model.requests)).not.toMatch(/cached|hook|policy/i);
    },
  },
  {
    name: "AfterToolCall sees a tool's error, and replaces the result",
    providers: ({ note }) => [
      callback('mend', AfterToolCallEvent, async (event) => {
        await note([event.outcome, event.error?.message, event.result.status]);
        event.result = textResult(event.toolUse, 'mended');
      }),
    ],
    script: [calls('broken'), 'done'],
    async check({ agent, model, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([['error', 'tool broke', 'error']]);
      expect(results(model.requests[1]!.messages)).toEqual(['success: mended']);
    },
  },
  {
    name: 'a tool retry starts from the original input, with a new Before event',
    providers: () => [
      callback('add', BeforeToolCallEvent, (event) => {
        event.toolUse.input.n = Number(event.toolUse.input.n) + 10;
      }),
      callback('again', AfterToolCallEvent, (event) => {
        event.result = textResult(event.toolUse, `attempt ${event.attempt}`);
        if (event.attempt < 3) event.retry = event.attempt === 1 || { afterMs: 1 };
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toEqual(Array(3).fill({ name: 'echo', input: { n: 11 } }));
      expect(results(agent.messages)).toEqual(['success: attempt 3']);
    },
  },
  {
    name: 'cancel beats result and retry on AfterToolCall',
    providers: () => [
      callback('a', AfterToolCallEvent, (event) => {
        event.result = textResult(event.toolUse, 'replaced');
        event.retry = true;
      }),
      callback('b', AfterToolCallEvent, cancelWith('Withheld')),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(results(agent.messages)).toEqual(['error: Withheld']);
      expect(ran).toHaveLength(1);
    },
  },
  {
    name: "after a guard's veto, AfterToolCall can neither replace the result nor retry",
    providers: ({ note }) => [
      guard('policy', BeforeToolCallEvent, cancelWith('No')),
      callback('eager', AfterToolCallEvent, async (event) => {
        await note(event.outcome);
        event.result = textResult(event.toolUse, 'replaced');
        event.retry = true;
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      await agent.invoke('hi');
      expect([results(agent.messages), seen, ran]).toEqual([['error: No'], ['cancelled'], []]);
    },
  },
  {
    name: 'endTurn stops the loop once the results are appended',
    providers: ({ note }) => [
      callback(
        'stop',
        AfterToolsEvent,
        async (event) => {
          await note([event.message, event.history.at(-1)]);
          event.endTurn = true;
        },
        { history: true },
      ),
    ],
    script: ONE_CALL,
    async check({ agent, model, seen, expect }) {
      expect((await agent.invoke('hi')).stopReason).toBe('end_turn');
      expect(model.requests).toHaveLength(1);
      expect(results(agent.messages)).toEqual(['success: {"n":1}']);
      expect(seen).toEqual([[agent.messages[2], agent.messages[2]]]);
    },
  },
  {
    name: 'endTurn with a text makes it the last word',
    providers: () => [
      callback('stop', AfterToolsEvent, (event) => {
        event.endTurn = 'Handed over';
      }),
    ],
    script: ONE_CALL,
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ stopReason: 'end_turn', text: 'Handed over' });
      expect(transcript(agent.messages).at(-1)).toBe('assistant: Handed over');
    },
  },
];
