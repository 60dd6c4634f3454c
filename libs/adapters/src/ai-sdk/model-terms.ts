import type { APICallError, LanguageModel } from 'ai';
import * as ai from 'ai';
import { type ErrorInfo, SetupError, type Usage } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { copy, isOverflow } from 'hookbus/internal/values';
import type { Generated, Model } from './sdk-types.js';

/** The SDK's words for models, stop reasons, usage and errors, and ours. */

type FinishReason = Generated['finishReason'];

const STOP_REASONS: Readonly<Record<string, string>> = {
  stop: 'end_turn',
  'tool-calls': 'tool_use',
  length: 'max_tokens',
  'content-filter': 'content_filtered',
};

export function resolveModel(given: LanguageModel): Model {
  const model =
    typeof given === 'string' ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? ai.gateway).languageModel(given) : given;
  if (['v3', 'v4'].includes(model?.specificationVersion)) return model as Model;
  throw new SetupError("The model can't be used: pass one from a provider package for version 6 or 7 of the AI SDK.");
}

export function fromFinishReason({ unified, raw }: FinishReason): string {
  // A provider's own word must not pass for one that lets calls run.
  return STOP_REASONS[unified] ?? (raw && !Object.values(STOP_REASONS).includes(raw) ? raw : unified);
}

export function toFinishReason(stopReason: string): FinishReason {
  const known = Object.keys(STOP_REASONS).find((unified) => STOP_REASONS[unified] === stopReason);
  const unified = known ?? (stopReason === 'cancelled' ? 'content-filter' : 'other');
  return { unified: unified as FinishReason['unified'], raw: stopReason };
}

/** The SDK's total includes the cached tokens, and our `inputTokens` doesn't. */
export function fromSdkUsage({ inputTokens: input, outputTokens: output }: Generated['usage']): Usage | undefined {
  if (input.total === undefined && output.total === undefined) return undefined;
  const { total = 0, cacheRead, cacheWrite } = input;
  return copy({
    inputTokens: input.noCache ?? Math.max(0, total - (cacheRead ?? 0) - (cacheWrite ?? 0)),
    outputTokens: output.total ?? 0,
    cacheReadInputTokens: cacheRead,
    cacheWriteInputTokens: cacheWrite,
  });
}

/** A step costs what all of its attempts did. */
export function totalUsage(attempts: readonly Generated['usage'][]): Generated['usage'] {
  if (attempts.length === 1) return attempts[0] as Generated['usage'];
  const sum = (count: (usage: Generated['usage']) => number | undefined) =>
    attempts.reduce((total, usage) => total + (count(usage) ?? 0), 0);
  const input = (kind: keyof Generated['usage']['inputTokens']) => sum((usage) => usage.inputTokens[kind]);
  const output = (kind: keyof Generated['usage']['outputTokens']) => sum((usage) => usage.outputTokens[kind]);
  return {
    inputTokens: {
      total: input('total'),
      noCache: input('noCache'),
      cacheRead: input('cacheRead'),
      cacheWrite: input('cacheWrite'),
    },
    outputTokens: { total: output('total'), text: output('text'), reasoning: output('reasoning') },
  };
}

/** It goes by fields, as an error of the gateway or from within a stream is not an `APICallError`. */
export function describeError(error: unknown): ErrorInfo {
  const info = toErrorInfo(error);
  const { statusCode, responseBody = '', isRetryable } = (error ?? {}) as Partial<APICallError>;
  if (isOverflow(statusCode, `${info.code} ${info.message} ${responseBody}`)) {
    return { ...info, code: 'context_overflow' };
  }
  if (statusCode === 429) return { ...info, code: 'throttled' };
  return isRetryable ? { ...info, code: 'transient' } : info;
}
