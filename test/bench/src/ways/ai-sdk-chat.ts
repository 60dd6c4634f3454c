import { randomUUID } from 'node:crypto';
import { jsonSchema, type LanguageModel, type ModelMessage, stepCountIs, streamText, tool } from 'ai';
import type { AiSdkHost } from 'hookbus/ai-sdk';
import type { Conversation } from 'hookbus/host';
import { prose } from '../work/prose.js';

const MESSAGE_BYTES = 3000;
const USAGE = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

type Model = Extract<LanguageModel, { specificationVersion: 'v3' }>;

/** Calls the tool after a prompt, and streams its answer after a result. */
function instantModel(answer: readonly string[], onSystemPrompt: (text: string) => void): Model {
  let calls = 0;
  return {
    specificationVersion: 'v3',
    provider: 'instant',
    modelId: 'instant',
    supportedUrls: {},
    doGenerate: () => Promise.reject(new Error('This model only streams.')),
    async doStream({ prompt }) {
      onSystemPrompt(prompt[0]?.content as string);
      const answers = prompt.at(-1)?.role === 'tool';
      const input = JSON.stringify({ sql: prose(++calls, 400) });
      const deltas = answer.map((delta) => ({ type: 'text-delta', id: 't', delta }));
      const parts = answers
        ? [{ type: 'text-start', id: 't' }, ...deltas, { type: 'text-end', id: 't' }]
        : [{ type: 'tool-call', toolCallId: `call-${calls}`, toolName: 'run_sql', input }];
      const finish = { type: 'finish', finishReason: { unified: answers ? 'stop' : 'tool-calls' }, usage: USAGE };
      return { stream: ReadableStream.from([...parts, finish] as never[]) };
    },
  };
}

/**
 * One chat, whose every turn follows the same earlier messages. With `keeps`, the host holds those in a conversation.
 * Each turn resolves with the system prompt that the model last got.
 */
export function chatOn(host: AiSdkHost | undefined, keeps: boolean, length: number, answer: readonly string[]) {
  let systemPrompt = '';
  let results = 0;
  const sessionId = randomUUID();
  const execute = () => prose(20_000 + results++, MESSAGE_BYTES);
  const options = {
    model: instantModel(answer, (text) => (systemPrompt = text)),
    tools: {
      run_sql: tool({ description: 'The run_sql tool.', inputSchema: jsonSchema({ type: 'object' }), execute }),
    },
    system: 'You are a careful analyst.',
    stopWhen: stepCountIs(2),
  };
  const earlier = Array.from({ length }, (_, index) => ({
    role: index % 2 === 0 ? ('user' as const) : ('assistant' as const),
    content: prose(index, MESSAGE_BYTES),
  }));
  const conversation: Conversation = {
    history: earlier.map(({ role, content }) => ({ role, content: [{ text: content }] })),
  };

  return async (turn: number): Promise<string> => {
    const prompt: ModelMessage = { role: 'user', content: prose(10_000 + turn, MESSAGE_BYTES) };
    conversation.history = conversation.history.slice(0, length);
    const request = { ...options, messages: keeps ? [prompt] : [...earlier, prompt] };
    const caller = { sessionId, ...(keeps && { conversation }) };
    const result = host ? await host.wrap(streamText, caller)(request) : streamText(request);
    await result.text;
    return systemPrompt;
  };
}
