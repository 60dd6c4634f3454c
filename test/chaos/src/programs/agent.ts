import { setTimeout as delay } from 'node:timers/promises';
import { ALL_EVENTS, type HookProvider, textOf } from 'hookbus';
import { type AgentOptions, tool } from 'hookbus/agent';
import { ScriptedModel, type ScriptedTurn } from 'hookbus/models';
import { z } from 'zod';
import { callId, type Order } from '../order.js';
import { chunksOfAnswer } from '../reply.js';
import { about, originOf, record } from './instruments.js';

/** Longer than a hop, so that the masker gets most chunks one by one. */
const CHUNK_MS = 4;

/** Makes the calls that the prompt lists, and answers once it has their results. */
const obey: ScriptedTurn = ({ messages }) => {
  const prompt = messages.findLast((message) => message.role === 'user' && textOf(message) !== '');
  const { id, calls, toolMs, blocks } = JSON.parse(prompt ? textOf(prompt) : '') as Order;
  if (prompt !== messages.at(-1) || calls.length === 0) return { chunks: chunksOfAnswer(id), delayMs: CHUNK_MS };
  return {
    toolUses: calls.map((kind, index) => ({
      name: 'act',
      toolUseId: callId(id, index),
      input: { kind, toolMs, ...(blocks && { blocks }) },
    })),
  };
};

const act = tool({
  name: 'act',
  description: 'Does something that must not be done twice.',
  inputSchema: z.looseObject({ kind: z.string(), toolMs: z.number() }),
  async run(input, call) {
    record({ kind: 'ran', ...originOf(call), call: call.toolUseId, input: JSON.stringify(input) });
    await delay(input.toolMs, undefined, { signal: call.signal });
    return 'acted';
  },
});

const witness: HookProvider = {
  name: 'witness',
  // Ahead of any hook that can fail, which would keep a Before event from it.
  priority: -Number.MAX_VALUE,
  holdStream: false,
  registerHooks(registry) {
    for (const type of ALL_EVENTS) {
      if (type.name !== 'MessageAdded')
        registry.addCallback(type, (event) => record({ kind: 'fired', ...about(event) }));
    }
    registry.addObserver(ALL_EVENTS, (event) => {
      if (event.decisions.some(({ service, outcome }) => service === 'ledger' && outcome === 'failed'))
        record({ kind: 'undelivered', ...about(event) });
    });
  },
};

export default {
  name: 'clerk',
  model: new ScriptedModel([obey], { repeat: true }),
  tools: [act],
  hooks: [witness],
} satisfies AgentOptions;
