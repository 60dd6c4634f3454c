import type { InvocationResult } from 'hookbus';
import type { HostUnderTest, Shortfall } from 'hookbus/conformance';
import { transcript } from '../../../libs/testing/src/conformance/conversation.js';
import { JSON_SHORTFALLS } from '../../host-api/shortfalls.js';

const yes = ({ interrupts }: InvocationResult, index = 0) => ({ [interrupts[index].id]: 'yes' });

const NO_RESTORED_PAUSE: Shortfall = {
  reason: 'Strands keeps a pause in its own session, and takes no answers without it',
  async check({ agent, newAgent, ran, expect }) {
    await expect(newAgent().resume(yes(await agent.invoke('hi')))).rejects.toThrow('not in interrupt state');
    expect(ran).toEqual([]);
  },
};

/** The rows that Strands for Python can't meet, each with what it does instead. docs/guides/strands-python.md lists them too. */
export const PYTHON_SHORTFALLS: HostUnderTest['unmet'] = {
  ...JSON_SHORTFALLS,
  'a new prompt declines the pending calls, unless it is itself refused': {
    reason: 'Strands has its own error for an answer that comes after that',
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      await agent.invoke('attack', { attributes: { bad: true } });
      expect(agent.messages).toHaveLength(2);
      await agent.invoke('never mind');
      expect(transcript(agent.messages).slice(2, 4)).toEqual([expect.stringContaining('declined'), 'user: never mind']);
      await expect(agent.resume(yes(paused))).rejects.toThrow('not in interrupt state');
      expect(ran).toEqual([]);
    },
  },
  'hooks can store a pause as JSON, and restore it in another agent': NO_RESTORED_PAUSE,
  'a stored pause goes on as its caller in another agent, also for the service that stored it': NO_RESTORED_PAUSE,
  'AfterModelCall rewrites the reply and its stop reason': {
    reason: 'Strands keeps no filtered reply in its history',
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ text: 'edited', stopReason: 'content_filtered' });
      expect(transcript(agent.messages)[1]).toContain('stopped by a safety filter');
    },
  },
  'a star matches any name that a model may make up': {
    reason: 'Strands drops a call that has no name',
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(['a/b', '.a', '..', 'a\nb']);
    },
  },
  'each step is closed by the time an abandoned stream lets go': {
    reason: 'Strands shows a call before it is judged, so the abort may come at any step',
    async check({ agent, seen, expect }) {
      for await (const event of agent.stream('hi')) if (event.type === 'toolUse') break;
      const marks = seen.filter((entry) => typeof entry === 'object') as { type: string; stepId: string }[];
      const steps = (phase: string) =>
        marks.flatMap(({ type, stepId }) => (type.startsWith(phase) ? stepId : [])).sort();
      expect(steps('After')).toEqual(steps('Before'));
      expect(marks.at(-1)).toMatchObject({ type: 'AfterInvocation', outcome: 'error' });
    },
  },
  'the stream shows a call as the hooks left it, and who refused it': {
    reason: "Strands' events show a call as the model made it",
    async check({ agent, expect }) {
      const events = [];
      for await (const event of agent.stream('hi')) events.push(event);
      const refused = { toolResult: { content: [{ text: 'No' }] } };
      expect(events.slice(0, 2)).toMatchObject([{ toolUse: { input: { key: 'secret' } } }, refused]);
    },
  },
  'a callback on BeforeTools pauses even if it catches the throw, and gets a falsy answer as it is': {
    reason: 'Strands refuses None as an answer',
    async check({ agent, ran, expect }) {
      const [{ id }] = (await agent.invoke('hi')).interrupts;
      await expect(agent.resume({ [id]: null })).rejects.toThrow('must not be None');
      expect(ran).toEqual([]);
      expect((await agent.resume({ [id]: false })).interrupts.map((asked) => asked.id)).not.toContain(id);
    },
  },
  'an unknown id leaves the pause as it was, and a used id runs nothing': {
    reason: 'Strands has its own error for both',
    async check({ agent, ran, expect }) {
      const paused = await agent.invoke('hi');
      await expect(agent.resume({ ...yes(paused), unknown: 'yes' })).rejects.toThrow('no interrupt found');
      // The answer in the refused call doesn't count.
      const again = await agent.resume(yes(paused, 1));
      await expect(agent.resume(yes(paused, 1))).rejects.toThrow('no interrupt found');
      expect([again.interrupts, ran]).toMatchObject([[{ reason: { n: 1 } }], []]);
      await agent.resume(yes(again));
      expect(ran).toHaveLength(2);
    },
  },
};
