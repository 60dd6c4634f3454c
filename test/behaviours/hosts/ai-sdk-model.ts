import { PassThrough } from 'node:stream';
import * as ai from 'ai';
import { textOf, toolUsesOf } from 'hookbus';
import type { Model } from 'hookbus/models';
import { Content } from '../../../libs/adapters/src/ai-sdk/content.js';
import { toFinishReason } from '../../../libs/adapters/src/ai-sdk/model-terms.js';

export const SDK_MAJOR = 'isStepCount' in ai ? 7 : 6;

/** A model for the AI SDK that plays a `ScriptedModel`, so that both loops can be given one script. */
export function aiSdkModel(script: Model) {
  async function generate(
    { prompt, tools = [], abortSignal: signal = new AbortController().signal },
    onText = (_text: string) => {},
  ) {
    const request = {
      messages: new Content().fromMessages(prompt),
      toolSpecs: tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
      systemPrompt: prompt.find(({ role }) => role === 'system')?.content,
    };
    const { message, stopReason, usage } = await script.generate(request, { signal, onText });
    const { inputTokens: noCache, cacheReadInputTokens: cacheRead, cacheWriteInputTokens: cacheWrite } = usage ?? {};
    const total = usage && noCache + (cacheRead ?? 0) + (cacheWrite ?? 0);
    const calls = toolUsesOf(message).map(({ toolUseId, name, input }) => ({
      type: 'tool-call',
      toolCallId: toolUseId,
      toolName: name,
      input: JSON.stringify(input),
    }));
    return {
      content: [{ type: 'text', text: textOf(message) }, ...calls],
      finishReason: toFinishReason(stopReason),
      usage: { inputTokens: { total, noCache, cacheRead, cacheWrite }, outputTokens: { total: usage?.outputTokens } },
      warnings: [],
    };
  }

  async function* stream(options) {
    const pieces = new PassThrough({ objectMode: true });
    const generating = generate(options, (text) => void pieces.write(text));
    void Promise.allSettled([generating]).then(() => pieces.end());
    for await (const delta of pieces) yield { type: 'text-delta', id: 't', delta };
    const { content, finishReason, usage } = await generating;
    yield { type: 'text-end', id: 't' };
    yield* content.slice(1);
    yield { type: 'finish', finishReason, usage };
  }

  return {
    specificationVersion: SDK_MAJOR === 7 ? 'v4' : 'v3',
    provider: 'scripted',
    modelId: script.modelId,
    supportedUrls: {},
    doGenerate: (options) => generate(options),
    doStream: async (options) => ({ stream: ReadableStream.from(stream(options)) }),
  } as never;
}
