import type { Shortfall } from 'hookbus/conformance';
import { results } from '../../../libs/testing/src/conformance/conversation.js';

const yes = ({ interrupts }) => ({ [interrupts[0].id]: 'yes' });

const throwOn = (event, runs): [string, Shortfall] => [
  `a throw on ${event} fails closed, and the next invocation works`,
  {
    reason: 'the client is told which hook threw, but not its words',
    async check({ agent, ran, expect }) {
      const error = await agent.invoke('hi', { attributes: { fail: true } }).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'threw', service: 'flaky', hook: 'hook', event });
      expect(error.message).not.toContain('boom');
      expect([ran.length, error.message.includes('has had this request')]).toEqual([runs, runs > 0]);
      expect((await agent.invoke('again')).text).toBe('done');
    },
  },
];

const NO_END_TURN: Shortfall = {
  reason: "the gateway can't end the client's turn",
  async check({ agent, expect }) {
    await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'invalid', event: 'AfterTools' });
  },
};

/** What the MCP gateway does in place of a row. */
export const GATEWAY_SHORTFALLS: Record<string, Shortfall> = {
  ...Object.fromEntries([
    throwOn('BeforeTools', 0),
    throwOn('BeforeToolCall', 0),
    throwOn('AfterToolCall', 1),
    throwOn('AfterTools', 1),
  ]),
  'endTurn with a text makes it the last word': NO_END_TURN,
  "AfterToolCall sees a tool's error, and replaces the result": {
    reason: "a server's words are only in the result, where hooks can redact them",
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([['error', 'The MCP server reported an error.', 'error']]);
      expect(results(agent.messages)).toEqual(['success: mended']);
    },
  },
  'endless retries on AfterToolCall end at the limit, naming the hook': {
    reason: 'the error, and no stand-in result, says that the tool ran',
    async check({ agent, ran, expect }) {
      const message = expect.stringContaining('has had this request');
      await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'invalid', service: 'stubborn', message });
      expect(ran).toHaveLength(3);
    },
  },
  'awkward values survive the way to each kind of hook, and back': {
    reason: 'MCP is JSON, which has no bytes',
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      const kept = { $bytes: 'AAAA', surrogates: ['\ud800', 'a\udc00b', '😀', '\0'], '\ud83d': 'in a key' };
      expect(ran[0].input).toMatchObject({ ...kept, written: kept });
      expect({}).not.toHaveProperty('polluted');
    },
  },
  'a change from 0 to -0, to null or to an empty list is a change': {
    reason: 'MCP is JSON, in which -0 is written as 0',
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran[0].input).toStrictEqual({ zero: 0, object: [], gone: null });
    },
  },
  'a callback on BeforeTools pauses even if it catches the throw, and gets a falsy answer as it is': {
    reason: 'a declined elicitation is always the answer "no"',
    async check({ agent, ran, seen, expect }) {
      const { interrupts } = await agent.invoke('hi');
      await agent.resume({ [interrupts[0].id]: false });
      expect([seen, ran]).toEqual([['no'], []]);
    },
  },
  'an answer holds for neither another hook nor a later call that looks the same': {
    reason: 'the client is asked one question at a time',
    async check({ agent, ran, expect }) {
      const first = await agent.invoke('hi');
      const second = await agent.resume(yes(first));
      expect(ran).toEqual([]);
      const third = await agent.resume(yes(second));
      expect([first, second, third].map(({ interrupts }) => interrupts[0].service)).toEqual(['a', 'b', 'a']);
      expect(ran).toHaveLength(1);
    },
  },
  'a late yes is declined, with no model call until the next prompt': {
    reason: 'a question is withdrawn as it expires, and the client goes on',
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      await expect.poll(() => results(agent.messages)).toEqual([expect.stringMatching(/^error: .*expired/)]);
      expect(ran).toEqual([]);
    },
  },
};
