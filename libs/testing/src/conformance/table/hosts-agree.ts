import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
} from 'hookbus';
import { z } from 'zod';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL, results, transcript, user } from '../conversation.js';
import { callback, cancelWith, guard } from '../providers.js';
import { approval, yes } from './approvals.js';

/** Cases in which a host could easily go its own way. */
export const hostsAgree: Behaviour[] = [
  {
    name: 'an AfterTools hook matches every tool that a call was sent to, in any attempt',
    providers: ({ note }) => [
      callback('router', BeforeToolCallEvent, (event) => {
        if (!event.invocationState.retried) event.selectedTool = 'other';
      }),
      callback('again', AfterToolCallEvent, (event) => {
        event.retry = event.attempt === 1;
        event.invocationState.retried = true;
      }),
      callback('watch', AfterToolsEvent, () => note('matched'), { tools: ['other'] }),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      await agent.invoke('hi');
      expect([ran.map(({ name }) => name), seen]).toEqual([['other', 'echo'], ['matched']]);
    },
  },
  {
    name: 'a result that no event can hold is an error with the code invalid_result',
    providers: ({ note }) => [callback('watch', AfterToolCallEvent, ({ outcome, error }) => note({ outcome, error }))],
    script: [calls('echo', { nestResult: 70 }), 'done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toMatchObject([{ outcome: 'error', error: { name: 'ToolError', code: 'invalid_result' } }]);
      expect(results(agent.messages)).toEqual([expect.stringContaining("The tool ran, but its result can't be used")]);
    },
  },
  {
    name: 'a withheld result does not say that the tool ran, if its schema refused the input',
    schemas: { pay: z.object({ cents: z.number() }) },
    providers: () => [guard('withhold', AfterToolCallEvent, cancelWith(true))],
    script: [calls('pay', { cents: 'many' }), 'done'],
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect([ran, results(agent.messages)]).toEqual([[], ['error: The tool was not run.']]);
    },
  },
  {
    name: 'no stop reason that a hook writes is taken for a retry',
    providers: () => [
      callback('a', AfterModelCallEvent, ({ stopResponse }) => {
        if (stopResponse) stopResponse.stopReason = 'retry';
      }),
    ],
    script: ['first', 'second'],
    async check({ agent, model, expect }) {
      expect([(await agent.invoke('hi')).text, model.requests.length]).toEqual(['first', 1]);
    },
  },
  {
    name: 'input that a hook adds to a resumed invocation follows the results',
    providers: () => [
      approval(),
      callback('remind', BeforeInvocationEvent, (event) => {
        if (event.messages.length === 0) event.messages = [user('reminder')];
      }),
    ],
    script: ONE_CALL,
    async check({ agent, expect }) {
      await agent.resume(yes(await agent.invoke('hi')));
      expect(transcript(agent.messages)).toEqual([
        'user: hi',
        'assistant: echo({"n":1})',
        'user: success: {"n":1}',
        'user: reminder',
        'assistant: done',
      ]);
    },
  },
];
