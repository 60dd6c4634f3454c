import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  HookError,
  MessageAddedEvent,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { ONE_CALL, results, TWO_CALLS, transcript } from '../conversation.js';
import { aborted, callback, cancelWith, fail, guard, hang } from '../providers.js';

const NOT_RUN = /^error: .*not run/;
const WITHHELD = /^error: The tool ran/;
const RAN = /^success/;
const THROWS = [
  { type: BeforeInvocationEvent, requests: 0, runs: 0, messages: 0, left: [] },
  { type: MessageAddedEvent, requests: 0, runs: 0, messages: 0, left: [] },
  { type: BeforeModelCallEvent, requests: 0, runs: 0, messages: 1, left: [] },
  { type: AfterModelCallEvent, requests: 1, runs: 0, messages: 1, left: [] },
  { type: BeforeToolsEvent, requests: 1, runs: 0, messages: 3, left: [NOT_RUN] },
  { type: BeforeToolCallEvent, requests: 1, runs: 0, messages: 3, left: [NOT_RUN] },
  { type: AfterToolCallEvent, requests: 1, runs: 1, messages: 3, left: [WITHHELD] },
  { type: AfterToolsEvent, requests: 1, runs: 1, messages: 3, left: [RAN] },
  { type: AfterInvocationEvent, requests: 2, runs: 1, messages: 4, left: [RAN] },
];

export const failures: Behaviour[] = [
  ...THROWS.map(
    ({ type, requests, runs, messages, left }): Behaviour => ({
      name: `a throw on ${type.name} fails closed, and the next invocation works`,
      providers: () => [callback('flaky', type, (event) => event.context.attributes.fail && fail())],
      script: [...ONE_CALL, 'done'],
      async check({ agent, model, ran, expect }) {
        const error = await agent.invoke('hi', { attributes: { fail: true } }).catch((thrown: unknown) => thrown);
        expect(error).toBeInstanceOf(HookError);
        expect(error).toMatchObject({ code: 'threw', service: 'flaky', hook: 'hook', event: type.name });
        expect(String(error)).toMatch(/flaky\/hook .*boom\. \w/);
        expect([model.requests.length, ran.length, agent.messages.length]).toEqual([requests, runs, messages]);
        expect(results(agent.messages)).toEqual(left.map((pattern) => expect.stringMatching(pattern)));
        expect((await agent.invoke('again')).text).toBe('done');
      },
    }),
  ),
  {
    name: 'a hook may throw any value',
    providers: () => [callback('a', BeforeInvocationEvent, ({ context }) => Promise.reject(context.attributes.thrown))],
    script: [],
    async check({ agent, expect }) {
      for (const thrown of [undefined, null, 'text', { message: 1 }]) {
        await expect(agent.invoke('hi', { attributes: { thrown } })).rejects.toMatchObject({ code: 'threw' });
      }
    },
  },
  {
    name: 'a failure on MessageAdded withdraws tool results, and stand-ins say that the tools ran',
    providers: () => [callback('store', MessageAddedEvent, (event) => event.message.content[0]!.toolResult && fail())],
    script: TWO_CALLS,
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'threw', event: 'MessageAdded' });
      expect(results(agent.messages)).toEqual(Array(2).fill(expect.stringMatching(WITHHELD)));
    },
  },
  {
    name: 'a guard that hangs times out, and the tool does not run',
    providers: () => [guard('stuck', BeforeToolCallEvent, hang, { timeoutMs: 50 })],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'timeout', service: 'stuck' });
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'a guard without a worker is unavailable, and the error says how to take it out',
    remoteOnly: true,
    providers: () => [guard('gone', BeforeToolCallEvent, () => {})],
    script: ONE_CALL,
    async check({ agent, ran, stopWorkers, expect }) {
      await stopWorkers();
      const message = expect.stringContaining('hookbus remove gone');
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'unavailable', service: 'gone', message });
      expect(ran).toEqual([]);
    },
  },
  {
    name: "a timeout aborts the hook's signal, and what it writes afterwards is ignored",
    providers: ({ note, until }) => [
      callback(
        'a',
        BeforeToolCallEvent,
        async (event) => {
          await aborted(event.signal);
          event.toolUse.input.n = 'late';
          event.cancel = 'late';
          await note('wrote');
        },
        { timeoutMs: 1000, onFailure: 'continue' },
      ),
      callback('b', BeforeToolCallEvent, () => until('wrote')),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toEqual([{ name: 'echo', input: { n: 1 } }]);
    },
  },
  {
    name: 'a hook that blocks its thread past the deadline has timed out',
    providers: () => [
      guard(
        'busy',
        BeforeInvocationEvent,
        () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60),
        {
          timeoutMs: 20,
        },
      ),
    ],
    script: ['done'],
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'timeout' });
    },
  },
  {
    name: "an abort reaches the running hook's signal, and spares the later hooks",
    providers: ({ note }) => [
      callback(
        'a',
        BeforeModelCallEvent,
        async ({ signal }) => {
          await note('started');
          await aborted(signal);
          await note('aborted');
        },
        { timeoutMs: 600_000 },
      ),
      callback('b', BeforeModelCallEvent, () => note('b ran')),
    ],
    script: [],
    async check({ agent, seen, until, expect }) {
      const controller = new AbortController();
      const running = agent.invoke('hi', { signal: controller.signal });
      await until('started');
      controller.abort('stop');
      await expect(running).rejects.toBe('stop');
      await until('aborted');
      expect(seen).toEqual(['started', 'aborted']);
    },
  },
  {
    name: 'under onFailure continue the loop goes on, with none of the writes of the hook that failed',
    providers: ({ note }) => [
      callback(
        'a',
        BeforeToolCallEvent,
        (event) => {
          event.toolUse.input.n = 2;
          event.selectedTool = 'other';
          event.notes.a = event.invocationState.a = true;
          fail();
        },
        { onFailure: 'continue' },
      ),
      callback(
        'b',
        BeforeToolCallEvent,
        (event) => {
          event.cancel = 'No';
          event.selectedTool = 'not a name';
        },
        { onFailure: 'continue' },
      ),
      callback('c', BeforeToolCallEvent, ({ notes, invocationState, cancel }) =>
        note({ notes, invocationState, cancel }),
      ),
      guard(
        'd',
        BeforeToolCallEvent,
        (event) => {
          event.cancel = 'No';
          fail();
        },
        { onFailure: 'continue' },
      ),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      expect((await agent.invoke('hi')).text).toBe('done');
      expect(seen).toEqual([{ notes: {}, invocationState: {} }]);
      expect(ran).toEqual([{ name: 'echo', input: { n: 1 } }]);
    },
  },
  {
    name: 'a failure on a Before event spares the later hooks, and beats an earlier cancel',
    providers: ({ note }) => [
      callback('a', BeforeInvocationEvent, cancelWith('No')),
      callback('b', BeforeInvocationEvent, fail),
      callback('c', BeforeInvocationEvent, () => note('c ran')),
    ],
    script: [],
    async check({ agent, seen, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ service: 'b' });
      expect(seen).toEqual([]);
    },
  },
  {
    name: "a failing After callback neither stops the others nor hides the model's error",
    providers: ({ note }) => [
      callback('a', AfterModelCallEvent, (event) => note(event.error?.message)),
      callback('b', AfterModelCallEvent, fail),
      callback('c', AfterInvocationEvent, (event) => note(event.error?.message)),
      callback('d', AfterInvocationEvent, fail),
    ],
    script: [new Error('down')],
    async check({ agent, seen, expect }) {
      await expect(agent.invoke('hi')).rejects.toThrow(/^down$/);
      expect(seen).toEqual(['down', 'down']);
    },
  },
  {
    name: 'a failing After callback does not hide the failure of a Before hook',
    providers: () => [callback('first', BeforeToolCallEvent, fail), callback('second', AfterToolCallEvent, fail)],
    script: ONE_CALL,
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ service: 'first' });
    },
  },
  ...[AfterModelCallEvent, AfterToolCallEvent].map(
    (type): Behaviour => ({
      name: `endless retries on ${type.name} end at the limit, naming the hook`,
      providers: () => [
        callback('stubborn', type, (event) => {
          event.retry = true;
        }),
      ],
      script: Array(3).fill(ONE_CALL[0]),
      options: { maxAttempts: 3 },
      async check({ agent, model, ran, expect }) {
        const error = { code: 'invalid', service: 'stubborn', hook: 'hook', event: type.name };
        await expect(agent.invoke('hi')).rejects.toMatchObject(error);
        expect(type === AfterModelCallEvent ? model.requests : ran).toHaveLength(3);
        expect(transcript(agent.messages).at(-1)).toMatch(type === AfterModelCallEvent ? 'user: hi' : 'The tool ran');
      },
    }),
  ),
];
