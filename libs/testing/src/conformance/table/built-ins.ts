import { AfterModelCallEvent, BeforeModelCallEvent, type Message, textOf } from 'hookbus';
import { ModelRetryStrategy, SlidingWindowConversationManager, SummarizingConversationManager } from 'hookbus/agent';
import { ModelError } from 'hookbus/models';
import type { Behaviour } from '../behaviour.js';
import { assistant, calls, read, results, transcript, user } from '../conversation.js';
import { callback, guard } from '../providers.js';

const OVERFLOW = new ModelError('context_overflow', 'too long');
const THROTTLED = new ModelError('throttled', 'slow down');

const exchanges = (count: number): Message[] =>
  Array.from({ length: count }, (_, index) => [user(`question ${index}`), assistant(`answer ${index}`)]).flat();

/** With the agent's defaults left out, only the provider under test can have done it. */
const alone = (messages: Message[] = []) => ({ conversationManager: false, retryStrategy: false, messages }) as const;

const retrying = () => new ModelRetryStrategy({ initialDelayMs: 1 });
const summarizing = () => new SummarizingConversationManager({ maxMessages: 6, keepMessages: 3 });
const SUMMARISED = [/^user: .*the gist$/s, /question 3/, /answer 3/, /user: hi/, /assistant: done/];

export const builtIns: Behaviour[] = [
  {
    name: "a summary's text never reaches the caller's stream",
    providers: () => [new SummarizingConversationManager({ maxMessages: 4, keepMessages: 1 })],
    options: { conversationManager: false, messages: [user('a'), assistant('b'), user('c'), assistant('d')] },
    script: ['gist', 'done'],
    async check({ agent, model, expect }) {
      expect((await read(agent.stream('hi'))).join('')).toBe('done<result>');
      expect(JSON.stringify(model.requests[1]!.messages)).toContain('gist');
    },
  },
  {
    name: 'the window keeps 40 messages, starting with a prompt',
    providers: () => [new SlidingWindowConversationManager()],
    script: ['done'],
    options: alone(exchanges(30)),
    async check({ agent, model, expect }) {
      await agent.invoke('hi');
      expect(model.requests[0]!.messages).toEqual([...exchanges(30).slice(22), user('hi')]);
      expect(agent.messages).toHaveLength(40);
    },
  },
  {
    name: 'a window of four over one prompt and five tool pairs keeps the prompt and whole pairs',
    providers: () => [new SlidingWindowConversationManager({ windowSize: 4 })],
    script: [...[1, 2, 3, 4, 5].map((n) => calls('echo', { n })), 'done'],
    options: alone(),
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toHaveLength(5);
      expect(transcript(agent.messages)).toEqual([
        'user: hi',
        'assistant: echo({"n":5})',
        'user: success: {"n":5}',
        'assistant: done',
      ]);
    },
  },
  {
    name: "on overflow the window shortens and retries, until only the prompt is left and the model's error stands",
    providers: () => [new SlidingWindowConversationManager()],
    script: Array(10).fill(OVERFLOW),
    options: alone(exchanges(4)),
    async check({ agent, model, expect }) {
      await expect(agent.invoke('hi')).rejects.toBe(OVERFLOW);
      expect(model.requests.map(({ messages }) => messages.length)).toEqual([9, 5, 3, 1]);
      expect(agent.messages).toEqual([user('hi')]);
    },
  },
  {
    name: 'when no message can go, the window drops a large tool result',
    providers: () => [new SlidingWindowConversationManager()],
    script: [calls('echo', { text: 'x'.repeat(5000) }), OVERFLOW, 'done'],
    options: alone(),
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('done');
      expect(results(agent.messages)).toEqual([expect.stringMatching(/^error: The tool ran/)]);
    },
  },
  {
    name: 'the retry strategy retries throttling and transient errors, and lets text flow',
    providers: () => [retrying()],
    script: [THROTTLED, new ModelError('transient', 'oops'), { chunks: ['do', 'ne'] }],
    options: alone(),
    async check({ agent, expect }) {
      expect(await read(agent.stream('hi'))).toEqual(['do', 'ne', '<result>']);
    },
  },
  {
    name: 'the retry strategy backs off, and gives up after six attempts',
    providers: ({ note }) => [
      retrying(),
      callback('watch', AfterModelCallEvent, ({ retry }) => note(retry), { priority: -2000 }),
    ],
    script: Array(10).fill(THROTTLED),
    options: alone(),
    async check({ agent, seen, expect }) {
      await expect(agent.invoke('hi')).rejects.toBe(THROTTLED);
      const upTo = (most: number) => ({ afterMs: expect.toSatisfy((ms: number) => ms >= most / 2 && ms <= most) });
      expect(seen).toEqual([...[1, 2, 4, 8, 16].map(upTo), undefined]);
    },
  },
  {
    name: 'the retry strategy leaves other errors alone',
    providers: () => [retrying()],
    script: [new ModelError('rejected', 'bad request'), OVERFLOW, 'done'],
    options: alone(),
    async check({ agent, expect }) {
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'rejected' });
      await expect(agent.invoke('hi')).rejects.toBe(OVERFLOW);
    },
  },
  {
    name: 'a summary replaces the old messages, and redaction holds for its request',
    providers: () => [
      summarizing(),
      callback('redactor', BeforeModelCallEvent, (event) => {
        for (const { content } of event.messages)
          content[0]!.text = content[0]!.text?.replace('question 0', 'redacted');
      }),
    ],
    script: ['the gist', 'done'],
    options: alone(exchanges(4)),
    async check({ agent, model, expect }) {
      expect((await agent.invoke('hi')).text).toBe('done');
      const [summaryRequest, request] = model.requests;
      expect(summaryRequest!.messages.slice(0, -1)).toEqual([user('redacted'), ...exchanges(3).slice(1)]);
      expect(summaryRequest!.toolSpecs).toEqual([]);
      expect(request).toMatchObject({ messages: agent.messages.slice(0, -1), toolSpecs: { length: 4 } });
      expect(transcript(agent.messages)).toEqual(SUMMARISED.map((line) => expect.stringMatching(line)));
    },
  },
  {
    name: 'a summary outlasts throttling of its request and of the call after it',
    providers: () => [summarizing(), retrying()],
    script: [THROTTLED, 'the gist', THROTTLED, 'done'],
    options: alone(exchanges(4)),
    async check({ agent, expect }) {
      await agent.invoke('hi');
      expect(transcript(agent.messages)).toEqual(SUMMARISED.map((line) => expect.stringMatching(line)));
    },
  },
  {
    name: 'overflow makes the summarising manager summarise and retry',
    providers: () => [new SummarizingConversationManager({ keepMessages: 3 })],
    script: [OVERFLOW, 'the gist', 'done'],
    options: alone(exchanges(4)),
    async check({ agent, expect }) {
      await agent.invoke('hi');
      expect(transcript(agent.messages)).toEqual(SUMMARISED.map((line) => expect.stringMatching(line)));
    },
  },
  {
    name: 'a summary that a guard refuses never enters the history',
    providers: () => [
      summarizing(),
      guard('scan', AfterModelCallEvent, (event) => {
        event.cancel = textOf(event.stopResponse?.message ?? assistant('')).includes('gist');
      }),
    ],
    script: ['the gist', 'done'],
    options: alone(exchanges(4)),
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).stopReason).toBe('cancelled');
      expect(agent.messages).toEqual([...exchanges(4), user('hi')]);
    },
  },
  {
    name: 'a summary that was cut off drops nothing',
    providers: () => [summarizing()],
    script: [{ text: 'the gi', stopReason: 'max_tokens' }, 'done'],
    options: alone(exchanges(4)),
    async check({ agent, expect }) {
      await agent.invoke('hi');
      expect(agent.messages).toEqual([...exchanges(4), user('hi'), assistant('done')]);
    },
  },
];
