import { fileURLToPath } from 'node:url';
import { ModelTextEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { describe, vi } from 'vitest';
import { aborted } from '../../libs/testing/src/conformance/providers.js';
import { startNode } from '../support/processes.js';
import { gate, provider, texts } from './support/agents.js';
import { test } from './support/rig.js';

const WORKER = fileURLToPath(new URL('support/stream-worker.js', import.meta.url));

async function startWorker({ rig, onTestFinished }, kind, signal = 'SIGKILL') {
  const worker = startNode([WORKER, JSON.stringify({ ...rig.options, kind, signal })]);
  onTestFinished(() => worker.stop('SIGKILL'));
  await worker.waitFor(/ready/);
  return worker;
}

/**
 * The model writes the end of the secret once the caller has the words before it, so the hook is holding its start. It
 * writes the rest while the hop that kills the worker is under way, and then waits for `beforeEnd`.
 */
async function setUp(rig, workers, beforeEnd = async (_signal: AbortSignal) => {}) {
  const shown = [];
  const chunks = ['The word is sec', 'ret, and ', 'that is all.'];
  const model = {
    modelId: 'paced',
    provider: 'test',
    async generate(_request, { onText, signal }) {
      onText(chunks[0]);
      await vi.waitUntil(() => shown.length > 0, { timeout: 15_000 });
      onText(chunks[1]);
      await Promise.any(workers.map((worker) => worker.waitFor(/struck/)));
      onText(chunks[2]);
      await beforeEnd(signal);
      return { message: { role: 'assistant', content: [{ text: chunks.join('') }] }, stopReason: 'end_turn' };
    },
  };
  const agent = new Agent({ model, bus: await rig.bus() });
  async function read() {
    for await (const event of agent.stream('hi')) {
      if (event.type !== 'result') shown.push(event.type === 'text' ? event.text : `<${event.type}>`);
    }
  }
  return { agent, shown, read };
}

describe.concurrent('a worker that is lost in mid-stream', () => {
  test.for([
    ['callback', 'SIGKILL', 'The word is ***, and that is all.'],
    ['callback', 'SIGSTOP', 'The word is ***, and that is all.'],
    ['guard', 'SIGKILL', 'The word is secret, and that is all.'],
  ])(
    "leaves its %s's held text to another replica at %s",
    async ([kind, signal, reply], { rig, expect, onTestFinished }) => {
      const workers = await Promise.all([1, 2].map(() => startWorker({ rig, onTestFinished }, kind, signal)));
      const { agent, shown, read } = await setUp(rig, workers);

      await read();

      expect([shown[0], shown.join('')]).toEqual(['The word is ', reply]);
      expect(texts(agent.messages)).toEqual(['hi', reply]);
    },
  );

  test.for(['callback', 'guard'])(
    'stops the model if its %s has no other replica, and nothing unjudged is shown or stored',
    async (kind, { rig, expect, onTestFinished }) => {
      let modelStopped = false;
      const { agent, shown, read } = await setUp(
        rig,
        [await startWorker({ rig, onTestFinished }, kind)],
        async (signal) => {
          await aborted(signal);
          modelStopped = true;
        },
      );

      await expect(read()).rejects.toMatchObject({ code: 'unavailable', service: 'privacy', event: 'ModelText' });

      expect(shown).toEqual(['The word is ', '<reset>']);
      expect(texts(agent.messages)).toEqual(['hi']);
      await expect.poll(() => modelStopped).toBe(true);
    },
  );
});

test('many replies at once go on streaming, and each arrives whole', async ({ rig, expect }) => {
  const shout = (event) => void (event.text = event.text.toUpperCase());
  await rig.serve(provider('shout', (registry) => registry.addCallback(ModelTextEvent, shout, { split: 'any' })));
  const bus = await rig.bus();
  const everyoneHasBegun = gate();
  let begun = 0;
  async function read(name) {
    const chunks = ['one ', 'two ', 'three ', name];
    let shown = '';
    async function generate(_request, { onText }) {
      if (++begun === 100) everyoneHasBegun.open();
      await everyoneHasBegun.opened;
      for (const chunk of chunks) {
        onText(chunk);
        await vi.waitUntil(() => shown.endsWith(chunk.toUpperCase()), { timeout: 30_000 });
      }
      return { message: { role: 'assistant', content: [{ text: chunks.join('') }] }, stopReason: 'end_turn' };
    }
    const agent = new Agent({ model: { modelId: 'paced', provider: 'test', generate }, bus });
    for await (const event of agent.stream('hi')) if (event.type === 'text') shown += event.text;
    return shown;
  }
  const names = Array.from({ length: 100 }, (_, index) => `${index}.`);
  expect(await Promise.all(names.map(read))).toEqual(names.map((name) => `ONE TWO THREE ${name}`));
});
