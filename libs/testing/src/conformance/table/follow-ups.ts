import { AfterInvocationEvent, BeforeInvocationEvent, BeforeModelCallEvent, type HookProvider, textOf } from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { ONE_CALL, read, transcript } from '../conversation.js';
import { callback, cancelWith, guard } from '../providers.js';
import { approval, yes } from './approvals.js';

function askOnce(prompt = 'Check that'): HookProvider {
  return callback('reviewer', AfterInvocationEvent, (event) => {
    if (event.followUps === 0) event.resume = prompt;
  });
}

const rows: Behaviour[] = [
  {
    name: 'resume on AfterInvocation sends another prompt, and the caller gets the last reply',
    providers: () => [askOnce()],
    script: ['first', 'second'],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('second');
      expect(transcript(agent.messages)).toEqual([
        'user: hi',
        'assistant: first',
        'user: Check that',
        'assistant: second',
      ]);
    },
  },
  {
    name: 'a follow-up is judged like any input',
    providers: () => [
      askOnce('the secret'),
      guard('screen', BeforeInvocationEvent, (event) => {
        if (event.messages.some((message) => textOf(message).includes('secret'))) event.cancel = 'No secrets';
      }),
    ],
    script: ['first'],
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ text: 'No secrets', cancelledBy: { service: 'screen' } });
      expect(transcript(agent.messages)).toEqual(['user: hi', 'assistant: first']);
    },
  },
  {
    name: 'a hook that asks for more follow-ups than maxFollowUps fails',
    providers: () => [
      callback('nag', AfterInvocationEvent, (event) => {
        event.resume = [{ text: 'Again' }];
      }),
    ],
    options: { maxFollowUps: 2 },
    script: ['1', '2', '3', '4'],
    async check({ agent, model, expect }) {
      const failure = { code: 'invalid', service: 'nag', message: expect.stringContaining('maxFollowUps') };
      await expect(agent.invoke('hi')).rejects.toMatchObject(failure);
      expect(model.requests).toHaveLength(3);
    },
  },
  {
    name: 'no follow-up comes after a refusal',
    providers: () => [askOnce(), guard('closed', BeforeModelCallEvent, cancelWith('Closed'))],
    script: [],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('Closed');
      expect(transcript(agent.messages)).toEqual(['user: hi']);
    },
  },
  {
    name: 'a blank resume is no follow-up',
    providers: () => [askOnce(' ')],
    script: ['first'],
    async check({ agent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('first');
    },
  },
  {
    name: "a follow-up waits out a pause, is the caller's and not the approver's, and keeps invocationState",
    providers: ({ note }) => [
      approval(),
      askOnce(),
      callback('watch', BeforeInvocationEvent, async ({ context, invocationState }) => {
        await note([context.attributes.user, invocationState.begun ?? false]);
        invocationState.begun = true;
      }),
    ],
    script: [...ONE_CALL, 'checked'],
    async check({ agent, seen, expect }) {
      const paused = await agent.invoke('hi', { attributes: { user: 'caller' } });
      expect((await agent.resume(yes(paused), { attributes: { user: 'approver' } })).text).toBe('checked');
      expect(seen).toEqual([
        ['caller', false],
        ['caller', false],
        ['caller', true],
      ]);
    },
  },
  {
    name: 'a stream resets its text before the reply to a follow-up',
    providers: () => [askOnce()],
    script: ['first', 'second'],
    async check({ agent, expect }) {
      expect(await read(agent.stream('hi'))).toEqual(['first', '<reset>', 'second', '<result>']);
    },
  },
];

export const followUps = rows.map((row): Behaviour => ({ ...row, followsUp: true }));
