import * as strands from '@strands-agents/sdk';
import type { ErrorInfo, Usage } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { copy } from 'hookbus/internal/values';

/** Strands' words for models, stop reasons, usage and errors, and ours. */

export function identityOf(model: strands.Model): { modelId: string; provider: string } {
  return { modelId: model.modelId ?? 'unknown', provider: 'strands-agents' };
}

export function fromStrandsStopReason(reason: string): string {
  return reason.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

export function toStrandsStopReason(reason: string): string {
  return reason.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

export function fromStrandsUsage(usage: strands.Usage): Usage {
  const { inputTokens, outputTokens, cacheReadInputTokens, cacheWriteInputTokens } = usage;
  return copy({ inputTokens, outputTokens, cacheReadInputTokens, cacheWriteInputTokens });
}

export function describeError(error: unknown): ErrorInfo {
  const info = toErrorInfo(error);
  if (error instanceof strands.ModelThrottledError) return { ...info, code: 'throttled' };
  if (error instanceof strands.ContextWindowOverflowError) return { ...info, code: 'context_overflow' };
  // Strands wraps what a provider throws in an error that adds nothing.
  const cause = error instanceof strands.ModelError && toErrorInfo(error.cause);
  return cause && cause.message === info.message ? cause : info;
}
