import fc from 'fast-check';
import { BeforeInvocationEvent, textOf } from 'hookbus';
import { SlidingWindowConversationManager } from 'hookbus/agent';
import { vi } from 'vitest';
import { chatAgent, provider, texts } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, read, stored, storeWith } from './support/sessions.js';

vi.setConfig({ testTimeout: 120_000 });

const process = fc.nat(2);
const conversation = fc.constantFrom(0, 0, 1);
const sometimes = fc.constantFrom(false, false, false, true);
const turn = fc.record({
  type: fc.constant('turn'),
  process,
  conversation,
  window: fc.constantFrom(2, 4, 40, 40),
  editAt: fc.option(fc.nat(), { freq: 2 }),
  writesState: sometimes,
  isRefused: sometimes,
});
const step = fc.oneof(
  { arbitrary: turn, weight: 12 },
  fc.record({ type: fc.constant('delete'), process, conversation }),
  fc.record({ type: fc.constantFrom('wipe', 'idle') }),
  fc.record({ type: fc.constant('loseTurn'), conversation }),
);

/** Does what the turn's attributes say, and notes the state that it found. */
function editor(found: unknown[]) {
  const edit = (event) => {
    const { editAt, writesState, isRefused, prompt } = event.context.attributes;
    found.push(event.conversationState.last);
    if (editAt !== null && event.history.length > 0)
      event.history[editAt % event.history.length].content[0].text += '*';
    if (writesState) event.conversationState.last = prompt;
    event.cancel = isRefused;
  };
  return provider('editor', (registry) => registry.addCallback(BeforeInvocationEvent, edit), { history: true });
}

/** The conversation after a turn, worked out without a store. */
function after(before, { window, editAt, writesState, isRefused, prompt }) {
  if (isRefused && !before) return undefined;
  const { history = [], transcript = [], last } = before ?? {};
  const edited = history.map((text, index) =>
    editAt !== null && index === editAt % history.length ? `${text}*` : text,
  );
  const added = isRefused ? [] : [prompt, 'ok'];
  return {
    history: isRefused ? edited : [...edited, ...added].slice(-window),
    transcript: [...transcript, ...added],
    last: writesState ? prompt : last,
  };
}

test('whatever happens to caches and to the store, each turn finds exactly the conversation', async ({
  rig,
  expect,
  onTestFinished,
}) => {
  const { streams } = await rig.client();
  // The last has room for one short conversation, so it keeps evicting.
  const stores = await Promise.all(
    [{}, {}, { maxBytes: 5000 }].map((limits) => storeWith(rig, onTestFinished, limits)),
  );
  await Promise.all(stores.map(({ sessions }) => sessions.list()));
  const claimStream = `hookbus+${rig.namespace}+claims`;
  const lastSequence = async () => (await streams.info(logStream(rig))).state.last_seq;
  // Sequences start again, and no process is told.
  const wipe = async () => {
    for (const name of [logStream(rig), claimStream]) {
      const { config } = await streams.info(name);
      await streams.delete(name);
      await streams.add(config);
    }
  };

  let prompts = 0;
  const run = async (steps) => {
    // What the caches hold from the last run is now stale, under the same ids and at the same sequences.
    await wipe();
    let expected = [];
    let undo = [];
    for (const { type, process, conversation, ...plan } of steps) {
      const sessionId = `s${conversation}`;
      if (type === 'wipe') {
        await wipe();
        [expected, undo] = [[], []];
      } else if (type === 'idle') {
        await streams.purge(claimStream);
      } else if (type === 'delete') {
        expect(await stores[process].sessions.delete({ agent: 'agent', sessionId })).toBe(!!expected[conversation]);
        expected[conversation] = undo[conversation] = undefined;
      } else if (type === 'loseTurn' && undo[conversation]) {
        const { from, to, before } = undo[conversation];
        for (let sequence = to; sequence > from; sequence--)
          await streams.deleteMessage(logStream(rig), sequence, false);
        [expected[conversation], undo[conversation]] = [before, undefined];
      } else if (type === 'turn') {
        const [before, from, found] = [expected[conversation], await lastSequence(), []];
        const attributes = { ...plan, prompt: `prompt ${prompts++}` };
        const conversationManager = new SlidingWindowConversationManager({ windowSize: plan.window });
        const agent = chatAgent({ ...stored(stores[process], sessionId, [editor(found)]), conversationManager });
        await agent.invoke(attributes.prompt, { attributes });
        expected[conversation] = after(before, attributes);
        undo[conversation] = { from, to: await lastSequence(), before };

        expect(found).toEqual([before?.last]);
        expect(texts(agent.messages)).toEqual(expected[conversation]?.history ?? []);
        // None of this may reach a cache.
        for (const message of [...agent.messages, ...(agent.model.requests[0]?.messages ?? [])])
          message.content[0].text = 'spoilt';
        agent.conversationState.last = 'spoilt';
      }
    }
    for (const conversation of [0, 1]) {
      const session = await read(stores[0], `s${conversation}`);
      const { history, transcript } = expected[conversation] ?? {};
      expect([session?.history.map(textOf), session?.transcript.map(textOf)]).toEqual([history, transcript]);
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 30, size: 'max' }), run), {
    seed: 1,
    numRuns: 25,
    endOnFailure: true,
  });
});
