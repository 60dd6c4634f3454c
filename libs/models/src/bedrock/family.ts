/** Where Bedrock's model families differ. An id that names no family, such as a profile's ARN, is sent all that it may take. */
export interface Family {
  /** A result's `status` is documented only for Claude and Nova. */
  readonly takesStatus: boolean;
  readonly takesReasoning: 'none' | 'signed' | 'any';
  readonly takesMediaInResults: boolean;
  readonly takesVideoAndAudio: boolean;
  readonly takesLargePdfs: boolean;
  /** Llama and Mistral refuse text in one turn with tool calls or their results. */
  readonly takesTextBesideTools: boolean;
  /** Nova caches the system prompt and messages, but refuses a cache point among the tools. */
  readonly caches: 'nothing' | 'prompt' | 'prompt and tools';
}

export function familyOf(modelId: string): Family {
  const isClaude = modelId.includes('anthropic.claude');
  const isNova = modelId.includes('amazon.nova');
  const isLlamaOrMistral = /meta\.llama|mistral\.mi[sx]tral/.test(modelId);
  const isPlain = isLlamaOrMistral || modelId.includes('deepseek.r1');
  return {
    takesStatus: isClaude || isNova,
    takesReasoning: isPlain ? 'none' : isClaude ? 'signed' : 'any',
    takesMediaInResults: !isPlain,
    takesVideoAndAudio: !isPlain && !isClaude,
    takesLargePdfs: !isPlain,
    takesTextBesideTools: !isLlamaOrMistral,
    caches: isPlain ? 'nothing' : isNova ? 'prompt' : 'prompt and tools',
  };
}
