import type { InvocationResult } from 'hookbus';
import type { HostUnderTest } from 'hookbus/conformance';
import { results } from '../../../libs/testing/src/conformance/conversation.js';

const yes = ({ interrupts }: InvocationResult, index = 0) => ({ [interrupts[index].id]: 'yes' });

/** The rows that a Strands agent can't meet, each with what it does instead. docs/guides/strands.md lists them too. */
export const STRANDS_SHORTFALLS: HostUnderTest['unmet'] = {
  'each step is closed by the time an abandoned stream lets go': {
    reason: 'Strands waits for its reader, so the tool never starts and its step ends as cancelled',
    async check({ agent, ran, seen, expect }) {
      for await (const event of agent.stream('hi')) if (event.type === 'toolUse') break;
      const marks = seen as { type: string; outcome?: string }[];
      expect(marks.slice(3).map(({ type, outcome }) => [type, outcome])).toEqual([
        ['BeforeTools', undefined],
        ['BeforeToolCall', undefined],
        ['AfterToolCall', 'cancelled'],
        ['AfterTools', 'cancelled'],
        ['AfterInvocation', 'error'],
      ]);
      expect([ran, results(agent.messages)]).toEqual([[], ['error: The tool was not run.']]);
    },
  },
  'the stream shows a call as the hooks left it, and who refused it': {
    reason: "Strands' events show a call as the model made it",
    async check({ agent, expect }) {
      const events = [];
      for await (const event of agent.stream('hi')) events.push(event);
      expect(events.slice(0, 2)).toMatchObject([
        { toolUse: { input: { key: 'secret' } } },
        { toolResult: { content: [{ text: 'No' }] }, cancelledBy: { service: 'policy' } },
      ]);
    },
  },
  'awkward values survive the way to each kind of hook, and back': {
    reason: "a Strands model gives a call's input as JSON text, which has no bytes and no -0",
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      const { written, bytes, surrogates } = ran[0].input as Record<string, Record<string, unknown>>;
      expect([bytes, written.bytes]).toEqual([{ 0: 0, 1: 255, 2: 128 }, Uint8Array.of(0, 255, 128)]);
      expect(surrogates).toEqual(written.surrogates);
      expect(written.numbers).toContain(-0);
    },
  },
  'an unknown id leaves the pause as it was, and a used id runs nothing': {
    reason: 'Strands has its own error for an unknown id, and takes a used one without complaint',
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      await expect(agent.resume({ ...yes(paused), unknown: 'yes' })).rejects.toThrow('no interrupt found');
      // The answer in the refused call doesn't count, so its question is asked anew.
      const again = await agent.resume(yes(paused, 1));
      expect((await agent.resume(yes(paused, 1))).interrupts).toEqual(again.interrupts);
      expect([again.interrupts, ran]).toMatchObject([[{ reason: { n: 1 } }], []]);
      await agent.resume(yes(again));
      expect(ran).toHaveLength(2);
    },
  },
  'a new prompt declines the pending calls, unless it is itself refused': {
    reason: 'Strands refuses a new prompt during a pause',
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      await expect(agent.invoke('never mind')).rejects.toThrow('interrupted state');
      expect((await agent.resume(yes(paused))).text).toBe('done');
      expect(ran).toHaveLength(1);
    },
  },
  'a stored pause goes on as its caller in another agent, also for the service that stored it': {
    reason: 'Strands keeps a pause in its own session, so writing pending fails the hook',
    async check({ agent, newAgent, expect }) {
      await expect(newAgent().resume(yes(await agent.invoke('hi')))).rejects.toMatchObject({ code: 'invalid' });
    },
  },
  'hooks can store a pause as JSON, and restore it in another agent': {
    reason: 'Strands keeps a pause in its own session, so writing pending fails the hook',
    async check({ agent, newAgent, ran, expect }) {
      const paused = await agent.invoke('hi');
      const failure = { code: 'invalid', service: 'store', message: expect.stringContaining('pending is read-only') };
      await expect(newAgent().resume(yes(paused))).rejects.toMatchObject(failure);
      expect(ran).toEqual([]);
    },
  },
};
