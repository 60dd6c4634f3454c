import { once } from 'node:events';
import { createServer } from 'node:http';
import * as strands from '@strands-agents/sdk';
import { AfterModelCallEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { TokenBudget } from 'hookbus/guards';
import { OpenAICompatibleModel } from 'hookbus/models';
import { hookbusPlugin } from 'hookbus/strands';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PLACES, useNats } from '../../libs/guards/test/rig.js';
import { open, STREAM } from '../service/http-client.js';
import { provider, serve, serveWithHttp } from '../service/in-process.js';

/** A model writes 4,000 words under a budget of 1,000 tokens, and its reply never ends. */

const { place, connection } = useNats();
const WORDS = 'word '.repeat(4000);
/** Text that follows the words, so that a caller can tell when they have been written. */
const CUE = 'Now.';
const attributes = { tenant: 'a' };
const AS_TENANT = { invocationState: { hookbus: { attributes } } };

const OPENAI_DELTAS = {
  text: { content: WORDS },
  reasoning: { reasoning_content: WORDS },
  'a tool call': { tool_calls: [{ index: 0, id: 'call', function: { name: 'save', arguments: `{"text":"${WORDS}` } }] },
};
const STRANDS_DELTAS = {
  text: { type: 'textDelta', text: WORDS },
  reasoning: { type: 'reasoningContentDelta', text: WORDS },
  'a tool call': { type: 'toolUseInputDelta', input: `{"text":"${WORDS}` },
};
const KINDS = Object.keys(OPENAI_DELTAS);

async function openAiModel(kind, { fails = false } = {}) {
  const server = createServer((_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const delta of [OPENAI_DELTAS[kind], { content: CUE }])
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`);
    if (fails) response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return new OpenAICompatibleModel({ modelId: 'm', baseURL: `http://127.0.0.1:${server.address().port}/v1` });
}

class EndlessStrandsModel extends strands.Model {
  constructor(
    private readonly kind: string,
    private readonly fails: boolean,
  ) {
    super();
  }

  updateConfig() {}

  getConfig() {
    return { modelId: 'm', contextWindowLimit: 100_000 };
  }

  async *stream(_messages, { cancelSignal }) {
    yield { type: 'modelMessageStartEvent', role: 'assistant' };
    for (const delta of [STRANDS_DELTAS[this.kind], { type: 'textDelta', text: CUE }])
      yield { type: 'modelContentBlockDeltaEvent', delta };
    if (!this.fails && !cancelSignal.aborted) await once(cancelSignal, 'abort');
    throw new Error('The stream broke');
  }
}

async function budgetIn(where, ...others) {
  const budget = new TokenBudget({ by: 'tenant', limit: 1000, per: 366 * 86_400_000, nats: connection() });
  onTestFinished(() => budget.close());
  const placed = await place(where, budget, ...others);
  // The probe's own model must cost nothing, or probing would use the budget up.
  const model = { modelId: 'm', provider: 'p', generate: () => Promise.reject(new Error('admitted')) };
  const probe = () =>
    new Agent({ ...placed, model }).invoke('Again', { attributes }).then(
      ({ text }) => text,
      ({ message }) => message,
    );
  expect(await probe()).toBe('admitted');
  return { placed, expectSpent: () => expect.poll(probe).toContain('The token budget has too little left') };
}

async function readUntilCue(events) {
  let read = '';
  for await (const event of events) {
    read += Buffer.isBuffer(event) ? event : JSON.stringify(event);
    if (read.includes(CUE)) return;
  }
  throw new Error(`The stream ended early: ${read.slice(0, 500)}`);
}

const strandsAgent = (placed, model) => new strands.Agent({ model, printer: false, plugins: [hookbusPlugin(placed)] });

const HANG_UPS = {
  'our loop': async (placed, kind) =>
    readUntilCue(new Agent({ ...placed, model: await openAiModel(kind) }).stream('Go', { attributes })),
  async gRPC({ hooks, bus }, kind) {
    const { client } = await serve({ hooks, model: await openAiModel(kind) }, { bus });
    const call = client.start({ prompt: 'Go', attributes }).on('error', () => {});
    await readUntilCue(call.iterator({ destroyOnReturn: false }));
    call.cancel();
  },
  async HTTP({ hooks, bus }, kind) {
    const { url } = await serveWithHttp({ hooks, model: await openAiModel(kind) }, { bus });
    const body = JSON.stringify({ prompt: 'Go', attributes });
    await readUntilCue(await open(url, '/v1/invoke', { method: 'POST', headers: STREAM, body }));
  },
  Strands: (placed, kind) =>
    readUntilCue(strandsAgent(placed, new EndlessStrandsModel(kind, false)).stream('Go', AS_TENANT)),
};

const FAILURES = {
  'our loop': async (placed, kind) =>
    new Agent({ ...placed, model: await openAiModel(kind, { fails: true }), retryStrategy: false }).invoke('Go', {
      attributes,
    }),
  Strands: (placed, kind) => strandsAgent(placed, new EndlessStrandsModel(kind, true)).invoke('Go', AS_TENANT),
};

describe.each(PLACES)('a %s budget', (where) => {
  describe.each(KINDS)('charges %s', (kind) => {
    test.each(Object.keys(HANG_UPS))('when the caller hangs up on %s', async (host) => {
      const { placed, expectSpent } = await budgetIn(where);
      await HANG_UPS[host](placed, kind);
      await expectSpent();
    });

    test.each(Object.keys(FAILURES))('when the model fails in mid-reply on %s', async (host) => {
      const { placed, expectSpent } = await budgetIn(where);
      await expect(FAILURES[host](placed, kind)).rejects.toThrow(/stream|reply/);
      await expectSpent();
    });
  });

  test.each(['refuses', 'fails at'])('charges a reply that an earlier hook %s', async (what) => {
    const onReply = (event) => {
      if (!event.usage) return;
      if (what === 'fails at') throw new Error('Broken');
      event.cancel = true;
    };
    const others = [-1000, 1000].map((priority) =>
      provider(`other${priority}`, (hooks) => hooks.addCallback(AfterModelCallEvent, onReply, { priority })),
    );
    const { placed, expectSpent } = await budgetIn(where, ...others);
    const message = { role: 'assistant', content: [{ text: WORDS }] };
    const reply = { message, stopReason: 'end_turn', usage: { inputTokens: 1, outputTokens: 5000 } };
    const model = { modelId: 'm', provider: 'p', generate: async () => reply };
    await Promise.allSettled([new Agent({ ...placed, model }).invoke('Go', { attributes })]);
    await expectSpent();
  });
});
