import * as strands from '@strands-agents/sdk';
import type { ToolSpec } from 'hookbus';
import { type Model, ModelError } from 'hookbus/models';
import { fromStrandsMessage } from '../../../libs/adapters/src/strands/content.js';
import { toStrandsStopReason } from '../../../libs/adapters/src/strands/model-terms.js';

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
    const chunks: string[] = [];
    const signal = options.cancelSignal ?? new AbortController().signal;
    const { message, stopReason, usage } = await this.script
      .generate(request, { signal, onText: (text) => chunks.push(text) })
      .catch(asStrandsError);

    yield { type: 'modelMessageStartEvent', role: 'assistant' };
    for (const { toolUse } of message.content) {
      const deltas: strands.ContentBlockDelta[] = toolUse
        ? [{ type: 'toolUseInputDelta', input: JSON.stringify(toolUse.input) }]
        : chunks.map((text) => ({ type: 'textDelta', text }));
      yield { type: 'modelContentBlockStartEvent', start: toolUse && { type: 'toolUseStart', ...toolUse } };
      for (const delta of deltas) yield { type: 'modelContentBlockDeltaEvent', delta };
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
