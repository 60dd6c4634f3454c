import fc from 'fast-check';
import { BeforeToolCallEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { provider } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { read, stored } from '../bus/support/sessions.js';
import { assistant, BEDROCK_MODELS, bytesOf, CHAT_MODELS, LOOK, look, onFake, png, user } from './support.js';

const RUNS = Number(process.env.HOOKBUS_TEST_RUNS ?? 12);

const words = fc.constantFrom('Hello', 'Hello', '', ' \n', 'cut \ud83d', '\udc00', 'nul \0', 'a forbidden topic');
const text = fc.record({ text: words });
const source = fc.constantFrom('\x89PNG', '\xff\xd8\xff', 'plain', 'corrupt', '\xff\xfe', '').map((body) => ({
  bytes: bytesOf(body),
}));
const attachment = fc.oneof(
  fc.constant(png()),
  fc.record({ image: fc.record({ format: fc.constantFrom('png', 'jpg', 'svg', ''), source }) }),
  fc.record({
    document: fc.record({ name: words, format: fc.constantFrom('pdf', 'txt', 'json', 'docx', 'zip'), source }),
  }),
  fc.record({ video: fc.record({ format: fc.constant('mp4'), source }) }),
);
const reasoning = fc.record({
  reasoningContent: fc.oneof(
    fc.record({
      reasoningText: fc.record({ text: words, signature: fc.constant('stale') }, { requiredKeys: ['text'] }),
    }),
    fc.record({
      redactedContent: fc
        .constantFrom('sealed', 'hookbus.chat.v1:{', 'hookbus.chat.v1:{"modelId":"gemini-3-pro","calls":[[0,{}]]}')
        .map(bytesOf),
    }),
  ),
});
const oddity = fc.constantFrom(
  { cachePoint: { type: 'default' } },
  { guardContent: { text: { text: 'Checked' } } },
  { citationsContent: { content: [{ text: 'Cited' }] } },
  { audio: { format: 'mp3', source: { bytes: bytesOf('sound') } } },
);
const content = fc.array(fc.oneof(text, text, attachment, reasoning, oddity), { maxLength: 4 });
const json = fc.constantFrom({}, { half: '\ud800' }, { '\ud800': [null] });
const result = fc.record({
  status: fc.constantFrom('success', 'error'),
  content: fc.array(fc.oneof(text, attachment, fc.record({ json: fc.oneof(json, fc.constant(3)) })), { maxLength: 3 }),
});

const message = fc.tuple(fc.constantFrom(user, assistant), content).map(([role, blocks]) => [role(...blocks)]);
const batch = fc
  .record({
    ids: fc.uniqueArray(fc.constantFrom('a', 'call_1', 'functions.look:0', 'x'.repeat(70), '\ud800'), { minLength: 1 }),
    name: fc.constantFrom('look', 'no.such tool', ''),
    input: json,
    said: content,
    added: content,
    result,
  })
  .map(({ ids, name, input, said, added, result }) => [
    assistant(...said, ...ids.map((toolUseId) => ({ toolUse: { toolUseId, name, input } }))),
    user(...added, ...ids.map((toolUseId) => ({ toolResult: { toolUseId, ...result } }))),
  ]);
const history = fc.array(fc.oneof(message, batch), { maxLength: 8 }).map((steps) => steps.flat());

const asker = provider('asker', (registry) =>
  registry.addGuard(BeforeToolCallEvent, (event) => void event.interrupt({ name: 'sure' })),
);

/** How the last invocation before the plain prompt ended. Each stores the history as it goes. */
const ENDINGS = {
  reply: { turns: ['Noted'] },
  pause: { turns: [LOOK], hooks: [asker] },
  failedTool: { turns: [{ toolUses: [{ name: 'missing' }] }, new Error('The model is down')] },
  cutCall: { turns: [{ toolUses: [{ name: 'look', input: '{"a":' }], stopReason: 'max_tokens' }] },
  failedModel: { turns: [new Error('The model is down')] },
};

test.for([...BEDROCK_MODELS, ...CHAT_MODELS])(
  'whatever is stored, %s answers the next plain prompt, and the transcript stays whole',
  { timeout: 120_000 },
  async (modelId, { rig, expect, onTestFinished }) => {
    const bus = await rig.bus();
    const { fake, model } = await onFake(modelId, Array(RUNS * 200).fill('Fine'), onTestFinished);
    const ending = fc.constantFrom(...Object.values(ENDINGS));
    let conversations = 0;

    const property = fc.asyncProperty(history, content, ending, async (messages, lastPrompt, { turns, hooks }) => {
      const id = `s${conversations++}`;
      const common = { tools: [look(png())], promptDuringPause: 'decline' };
      const first = new Agent({ model: new ScriptedModel(turns), messages, ...common, ...stored(bus, id, hooks) });
      await first.invoke([{ text: 'First' }, ...lastPrompt]).catch((error) => {
        expect(error.message).toBe('The model is down');
      });
      const before = (await read(bus, id)).transcript;
      expect(before.length).toBeGreaterThan(messages.length);

      const ask = () => new Agent({ model, ...common, ...stored(bus, id) }).invoke('Plain');
      expect((await ask()).text).toBe('Fine');
      expect(JSON.stringify(fake.requests.at(-1).messages.at(-1))).toContain('Plain');
      const refusals = fake.refusals.length;
      expect((await ask()).text).toBe('Fine');
      expect(fake.refusals.slice(refusals)).toEqual([]);
      expect((await read(bus, id)).transcript.slice(0, before.length)).toEqual(before);
    });
    await fc.assert(property, {
      seed: 14 + [...BEDROCK_MODELS, ...CHAT_MODELS].indexOf(modelId),
      numRuns: RUNS,
      endOnFailure: true,
    });
  },
);
