import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  MessageAddedEvent,
  textOf,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { assistant, ONE_CALL, results, transcript, user } from '../conversation.js';
import { callback, guard, service, untyped } from '../providers.js';

const EARLIER = [user('old'), assistant('reply')];
const WITH_HISTORY = { history: true };

export const history: Behaviour[] = [
  {
    name: 'a hook that asks for history gets the conversation so far, on every event',
    providers: ({ note }) => [
      service(
        'a',
        (registry) => {
          for (const type of ALL_EVENTS) registry.addCallback(type, (event) => note(event.history.length));
        },
        WITH_HISTORY,
      ),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4]);
    },
  },
  ...[BeforeInvocationEvent, MessageAddedEvent, AfterModelCallEvent].map(
    (type): Behaviour => ({
      name: `an edit of history on ${type.name} lasts, and fires no event`,
      providers: ({ note }) => [
        callback(
          'editor',
          type,
          (event) => {
            if (textOf(event.history[0]!) === 'old') event.history.splice(0, 2, user('summary'));
          },
          WITH_HISTORY,
        ),
        callback('store', MessageAddedEvent, (event) => note(textOf(event.message))),
      ],
      script: ['done'],
      options: { messages: EARLIER },
      async check({ agent, seen, expect }) {
        await agent.invoke('hi');
        expect(transcript(agent.messages)).toEqual(['user: summary', 'user: hi', 'assistant: done']);
        expect(seen).toEqual(['hi', 'done']);
      },
    }),
  ),
  {
    name: 'history is read-only on the other events',
    providers: () => [
      callback('a', BeforeToolCallEvent, (event) => Object.assign(untyped(event.history[0]), user('x')), WITH_HISTORY),
    ],
    script: ONE_CALL,
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'invalid' });
      expect(agent.messages[0]).toEqual(user('hi'));
    },
  },
  {
    name: 'an edit of history may not drop the calls that are about to run',
    providers: () => [callback('a', MessageAddedEvent, (event) => event.history.splice(1), WITH_HISTORY)],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'invalid', event: 'MessageAdded' });
      expect([agent.messages, ran]).toEqual([[user('hi')], []]);
    },
  },
  {
    name: 'AfterTools shows the results, even when a hook has added a message after them',
    providers: ({ note }) => [
      callback(
        'remind',
        MessageAddedEvent,
        (event) => event.message.content[0]!.toolResult && event.history.push(user('reminder')),
        WITH_HISTORY,
      ),
      callback('watch', AfterToolsEvent, (event) => note(event.message)),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(agent.messages[3]).toEqual(user('reminder'));
      expect(seen).toEqual([agent.messages[2]]);
    },
  },
  {
    name: 'a redacted or refused prompt is stored nowhere, and a harmless one works after a reload',
    providers: ({ note }) => [
      callback('redactor', BeforeInvocationEvent, (event) => {
        for (const block of event.messages[0]!.content) block.text = block.text?.replace('secret', '…');
      }),
      guard('policy', BeforeInvocationEvent, (event) => {
        event.cancel = textOf(event.messages[0]!).includes('attack');
      }),
      callback('store', MessageAddedEvent, (event) => note([event.message, event.history]), WITH_HISTORY),
    ],
    script: ['first', 'second'],
    async check({ agent, newAgent, model, seen, expect }) {
      expect((await agent.invoke('an attack')).stopReason).toBe('cancelled');
      await agent.invoke('a secret');
      const reloaded = newAgent({ messages: JSON.parse(JSON.stringify(agent.messages)) });
      await reloaded.invoke('hi');
      expect(transcript(reloaded.messages)).toEqual(['user: a …', 'assistant: first', 'user: hi', 'assistant: second']);
      expect(JSON.stringify([seen, model.requests])).not.toMatch(/secret|attack/);
    },
  },
  {
    name: 'an abort with one of two tools finished leaves one true result for each',
    providers: ({ note }) => [callback('watch', AfterToolCallEvent, (event) => note(`${event.toolUse.name} ended`))],
    script: [{ toolUses: [{ name: 'wait' }, { name: 'other' }] }, 'done'],
    async check({ agent, ran, until, expect }) {
      const controller = new AbortController();
      const running = agent.invoke('hi', { signal: controller.signal });
      await Promise.all([until('tool waits'), until('other ended')]);
      controller.abort('stop');
      await expect(running).rejects.toBe('stop');
      expect(results(agent.messages)).toEqual([expect.stringMatching(/^error: .*unknown/), 'success: other ran']);
      expect((await agent.invoke('again')).text).toBe('done');
      expect(ran).toHaveLength(2);
    },
  },
];
