import type { Usage } from 'hookbus';
import type { CompletionUsage } from 'openai/resources/completions';

/** As Bedrock counts: cached tokens are not among `inputTokens`, and reasoning is among `outputTokens`. */
export function toUsage(usage: CompletionUsage): Usage {
  const prompt = countOf(usage.prompt_tokens);
  const cached = countOf(usage.prompt_tokens_details?.cached_tokens);
  // A prompt that is smaller than its cached part was counted without it.
  const inputTokens = prompt < cached ? prompt : prompt - cached;
  // Gemini's reasoning shows only in the total.
  const outputTokens = Math.max(countOf(usage.completion_tokens), countOf(usage.total_tokens) - inputTokens - cached);
  return { inputTokens, outputTokens, ...(cached > 0 && { cacheReadInputTokens: cached }) };
}

function countOf(value: unknown): number {
  return Number.isSafeInteger(value) ? Math.max(0, value as number) : 0;
}
