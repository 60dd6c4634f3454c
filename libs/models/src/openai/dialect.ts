/** Where model families differ on chat completions. A family is known by the model's id, whoever serves it. */
export interface Dialect {
  /** Kimi reads its calls' ids, and stops calling tools once it has seen one of another form. */
  readonly numbersCalls: boolean;
  /** DeepSeek and Kimi refuse a message that calls tools and has no `reasoning_content`. */
  readonly demandsReasoning: boolean;
  /** Gemini refuses a call without a thought signature. */
  readonly demandsSignature: boolean;
  /** gpt-5.6 reasons by default, and then refuses tools on this API. */
  readonly toolsExcludeReasoning: boolean;
}

export function dialectOf(modelId: string): Dialect {
  return {
    numbersCalls: /kimi/i.test(modelId),
    demandsReasoning: /deepseek|kimi/i.test(modelId),
    demandsSignature: /gemini/i.test(modelId),
    toolsExcludeReasoning: /gpt-5\.6/i.test(modelId),
  };
}
