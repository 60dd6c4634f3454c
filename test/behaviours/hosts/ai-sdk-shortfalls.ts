import type { HostUnderTest } from 'hookbus/conformance';
import { results } from '../../../libs/testing/src/conformance/conversation.js';
import { STRANDS_SHORTFALLS } from './strands-shortfalls.js';

const AWKWARD_VALUES = 'awkward values survive the way to each kind of hook, and back';

/** The rows that a call of the AI SDK can't meet, each with what it does instead. docs/guides/ai-sdk.md lists them too. */
export const AI_SDK_SHORTFALLS: HostUnderTest['unmet'] = {
  'endTurn stops the loop once the results are appended': {
    reason: "the SDK has recorded the step's finish reason before its tools run",
    async check({ agent, model, seen, expect }) {
      expect((await agent.invoke('hi')).stopReason).toBe('tool_use');
      expect(model.requests).toHaveLength(1);
      expect(results(agent.messages)).toEqual(['success: {"n":1}']);
      expect(seen).toEqual([[agent.messages[2], agent.messages[2]]]);
    },
  },
  'the stream shows a call as the hooks left it, and who refused it': {
    reason: "the SDK's parts show a call as the conversation holds it, and name no hook",
    async check({ agent, ran, expect }) {
      const events = [];
      for await (const event of agent.stream('hi')) events.push(event);
      expect(events.slice(0, 2)).toMatchObject([
        { toolUse: { input: { key: 'secret' } } },
        { toolResult: { status: 'error', content: [{ text: 'No' }] } },
      ]);
      expect(ran).toEqual([]);
    },
  },
  'each step is closed by the time an abandoned stream lets go': {
    reason: 'the SDK shows a call before its tool starts, so an abort may come before or after that start',
    async check({ agent, seen, expect }) {
      for await (const event of agent.stream('hi')) if (event.type === 'toolUse') break;
      const marks = (seen as { type: string; outcome?: string }[]).filter(({ type }) => type).slice(3);
      expect(marks.map(({ type, outcome }) => [type, outcome])).toEqual([
        ['BeforeTools', undefined],
        ['BeforeToolCall', undefined],
        ['AfterToolCall', expect.stringMatching(/^(cancelled|error)$/)],
        ['AfterTools', 'cancelled'],
        ['AfterInvocation', 'error'],
      ]);
    },
  },
  [AWKWARD_VALUES]: {
    reason: "a model of the SDK gives a call's input as JSON text, which has no bytes and no -0",
    check: STRANDS_SHORTFALLS[AWKWARD_VALUES].check,
  },
};
