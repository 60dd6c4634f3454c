import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  MessageAddedEvent,
  textOf,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { assistant, calls, ONE_CALL, results, transcript, user } from '../conversation.js';
import { callback, cancelWith } from '../providers.js';

export const modelWrites: Behaviour[] = [
  {
    name: 'BeforeInvocation edits the input before anything stores it',
    providers: ({ note }) => [
      callback('redactor', BeforeInvocationEvent, (event) => {
        event.messages[0]!.content[0]!.text = 'redacted';
        event.messages.push(user('context'));
      }),
      callback('store', MessageAddedEvent, (event) => note(textOf(event.message))),
    ],
    script: ['done'],
    async check({ agent, model, seen, expect }) {
      await agent.invoke('secret');
      expect(seen).toEqual(['redacted', 'context', 'done']);
      expect(transcript(model.requests[0]!.messages)).toEqual(['user: redacted', 'user: context']);
      expect(transcript(agent.messages)).toEqual(['user: redacted', 'user: context', 'assistant: done']);
    },
  },
  {
    name: 'MessageAdded fires for user, assistant and tool-result messages',
    providers: ({ note }) => [callback('store', MessageAddedEvent, (event) => note(event.message))],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toHaveLength(4);
      expect(seen).toEqual(agent.messages);
    },
  },
  {
    name: 'BeforeModelCall edits messages, tools and the system prompt for that call only',
    providers: () => [
      callback('editor', BeforeModelCallEvent, (event) => {
        if (event.messages.length > 1) return;
        event.messages.push(user('context'));
        event.toolSpecs = [{ ...event.toolSpecs[0]!, description: 'edited' }];
        event.systemPrompt += ' and kind';
      }),
    ],
    script: ONE_CALL,
    async check({ agent, model, expect }) {
      await agent.invoke('hi');
      const [first, second] = model.requests;
      expect(first).toMatchObject({
        messages: [user('hi'), user('context')],
        toolSpecs: [{ name: 'echo', description: 'edited' }],
        systemPrompt: 'Be brief and kind',
      });
      expect(second!.systemPrompt).toBe('Be brief');
      expect(second!.toolSpecs.map(({ description }) => description)).toEqual(['echo', 'other', 'broken', 'wait']);
      expect(transcript(agent.messages)).not.toContain('user: context');
    },
  },
  {
    name: 'BeforeModelCall can take the system prompt and all tools away',
    providers: () => [
      callback('editor', BeforeModelCallEvent, (event) => {
        delete event.systemPrompt;
        event.toolSpecs.length = 0;
      }),
    ],
    script: ['done'],
    async check({ agent, model, expect }) {
      await agent.invoke('hi');
      expect(model.requests).toEqual([{ messages: [user('hi')], toolSpecs: [] }]);
    },
  },
  {
    name: 'BeforeModelCall shows the model, and a token count that follows earlier edits',
    providers: ({ note }) => [
      callback('a', BeforeModelCallEvent, (event) => {
        event.notes.tokens = event.projectedInputTokens;
        event.messages.push(user('word '.repeat(2000)));
      }),
      callback('b', BeforeModelCallEvent, ({ modelId, contextWindow, projectedInputTokens, notes }) =>
        note({ modelId, contextWindow, grew: projectedInputTokens > Number(notes.tokens) + 1000 }),
      ),
    ],
    script: ['done'],
    contextWindow: 9000,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([{ modelId: 'scripted', contextWindow: 9000, grew: true }]);
    },
  },
  {
    name: 'a hidden tool does not run, and looks to the model like one that never existed',
    providers: () => [
      callback('hider', BeforeModelCallEvent, (event) => {
        event.toolSpecs = event.toolSpecs.filter(({ name }) => name !== 'other');
      }),
    ],
    script: [calls('other'), calls('absent'), 'done'],
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      const [hidden, absent] = results(agent.messages);
      expect(ran).toEqual([]);
      expect(hidden).toMatch(/^error: /);
      expect(hidden).toBe(absent!.replace('absent', 'other'));
    },
  },
  {
    name: 'emptying the messages cancels the model call',
    providers: () => [
      callback('filter', BeforeModelCallEvent, (event) => {
        event.messages = [];
      }),
    ],
    script: [],
    async check({ agent, model, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ stopReason: 'cancelled', cancelledBy: { service: 'filter' } });
      expect(model.requests).toEqual([]);
    },
  },
  {
    name: 'AfterModelCall rewrites the reply and its stop reason',
    providers: ({ note }) => [
      callback('editor', AfterModelCallEvent, async (event) => {
        await note({ outcome: event.outcome, attempt: event.attempt, usage: event.usage });
        event.stopResponse = { message: assistant('edited'), stopReason: 'content_filtered' };
      }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      const result = await agent.invoke('hi');
      expect(result).toMatchObject({ text: 'edited', message: assistant('edited'), stopReason: 'content_filtered' });
      expect(seen).toEqual([{ outcome: 'ok', attempt: 1, usage: result.usage }]);
      expect(agent.messages).toEqual([user('hi'), assistant('edited')]);
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'AfterModelCall can answer for a model that failed',
    providers: () => [
      callback('fallback', AfterModelCallEvent, (event) => {
        event.stopResponse = {
          message: assistant(`${event.outcome}: ${event.error?.message}`),
          stopReason: 'end_turn',
        };
      }),
    ],
    script: [new Error('down')],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('error: down');
    },
  },
  {
    name: 'a model retry discards the reply and starts again from the original input',
    providers: ({ note }) => [
      callback('inject', BeforeModelCallEvent, (event) => {
        event.messages.push(user('context'));
      }),
      callback('picky', AfterModelCallEvent, async (event) => {
        await note(event.attempt);
        if (event.attempt < 3) event.retry = event.attempt === 1 || { afterMs: 1 };
      }),
    ],
    script: [calls('echo'), 'second', 'third'],
    async check({ agent, model, ran, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([1, 2, 3]);
      expect(model.requests.map(({ messages }) => messages)).toEqual(Array(3).fill([user('hi'), user('context')]));
      expect(agent.messages).toEqual([user('hi'), assistant('third')]);
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'the loop waits out a retry delay, and an abort ends the wait',
    providers: ({ note }) => [
      callback('a', AfterModelCallEvent, () => note('judged')),
      callback('b', AfterModelCallEvent, (event) => {
        event.retry = { afterMs: 600_000 };
      }),
    ],
    script: ['first', 'second'],
    async check({ agent, model, until, expect }) {
      const controller = new AbortController();
      const running = agent.invoke('hi', { signal: controller.signal });
      await until('judged');
      // A loop that did not wait would have called the model again by the end of this turn of the event loop.
      await new Promise(setImmediate);
      controller.abort('stop');
      await expect(running).rejects.toBe('stop');
      expect(model.requests).toHaveLength(1);
    },
  },
  {
    name: 'cancel beats retry on AfterModelCall',
    providers: () => [
      callback('a', AfterModelCallEvent, (event) => {
        event.retry = true;
      }),
      callback('b', AfterModelCallEvent, cancelWith('No')),
    ],
    script: ['first', 'second'],
    async check({ agent, model, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ stopReason: 'cancelled', text: 'No' });
      expect(model.requests).toHaveLength(1);
    },
  },
  {
    name: 'an empty reason cancels too',
    providers: () => [callback('a', BeforeInvocationEvent, cancelWith(''))],
    script: [],
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ stopReason: 'cancelled', text: '' });
    },
  },
  {
    name: 'AfterInvocation shows the result or the error',
    providers: ({ note }) => [
      callback('log', AfterInvocationEvent, ({ outcome, result, error }) => note({ outcome, result, error })),
    ],
    script: ['done', new RangeError('down')],
    async check({ agent, seen, expect }) {
      const result = await agent.invoke('hi');
      await expect(agent.invoke('again')).rejects.toThrow(RangeError);
      expect(seen).toEqual([
        { outcome: 'ok', result },
        { outcome: 'error', error: { name: 'RangeError', message: 'down' } },
      ]);
    },
  },
];
