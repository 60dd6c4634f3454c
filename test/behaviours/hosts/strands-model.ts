import { PassThrough } from 'node:stream';
import * as strands from '@strands-agents/sdk';
import { type ToolSpec, toolUsesOf } from 'hookbus';
import { type Model, ModelError } from 'hookbus/models';
import { fromStrandsMessage } from '../../../libs/adapters/src/strands/content.js';
import { toStrandsStopReason } from '../../../libs/adapters/src/strands/model-terms.js';

const START_OF_TEXT = [
  { type: 'modelMessageStartEvent', role: 'assistant' },
  { type: 'modelContentBlockStartEvent' },
] as const;

/** A Strands model that plays a `ScriptedModel`, so that both loops can be given one script. */
export class StrandsModel extends strands.Model {
  constructor(private readonly script: Model) {
    super();
  }

  updateConfig(): void {}

  getConfig(): strands.BaseModelConfig {
    return { modelId: this.script.modelId, contextWindowLimit: this.script.contextWindow };
  }

  async *stream(messages: strands.Message[], options: strands.StreamOptions): AsyncIterable<strands.ModelStreamEvent> {
    const request = {
      messages: messages.map(fromStrandsMessage),
      toolSpecs: (options.toolSpecs ?? []) as ToolSpec[],
      systemPrompt: options.systemPrompt as string,
    };
    const signal = options.cancelSignal ?? new AbortController().signal;
    const chunks = new PassThrough({ objectMode: true });
    const generating = this.script.generate(request, { signal, onText: (text) => void chunks.write(text) });
    void Promise.allSettled([generating]).then(() => chunks.end());

    let started = false;
    for await (const text of chunks) {
      if (!started) yield* START_OF_TEXT;
      started = true;
      yield { type: 'modelContentBlockDeltaEvent', delta: { type: 'textDelta', text } };
    }
    const { message, stopReason, usage } = await generating.catch(asStrandsError);
    yield started ? { type: 'modelContentBlockStopEvent' } : { type: 'modelMessageStartEvent', role: 'assistant' };
    for (const toolUse of toolUsesOf(message)) {
      const input = JSON.stringify(toolUse.input);
      yield { type: 'modelContentBlockStartEvent', start: { type: 'toolUseStart', ...toolUse } };
      yield { type: 'modelContentBlockDeltaEvent', delta: { type: 'toolUseInputDelta', input } };
      yield { type: 'modelContentBlockStopEvent' };
    }
    yield { type: 'modelMessageStopEvent', stopReason: toStrandsStopReason(stopReason) };
    if (usage) {
      yield { type: 'modelMetadataEvent', usage: { ...usage, totalTokens: usage.inputTokens + usage.outputTokens } };
    }
  }
}

function asStrandsError(cause: unknown): never {
  const code = cause instanceof ModelError && cause.code;
  if (code !== 'throttled' && code !== 'context_overflow') throw cause;
  const Kind = code === 'throttled' ? strands.ModelThrottledError : strands.ContextWindowOverflowError;
  throw Object.assign(new Kind((cause as Error).message), { cause });
}
