import type * as strands from '@strands-agents/sdk';
import type { ModelInput } from 'hookbus/host';
import { copy } from 'hookbus/internal/values';
import type { Transcript } from './transcript.js';

/** What Strands is about to send, as hooks see it. */
export function readRequest(call: strands.InvokeModelContext, transcript: Transcript): ModelInput {
  return {
    messages: call.messages.map(transcript.view),
    toolSpecs: call.toolSpecs.map(({ name, description, inputSchema = { type: 'object' } }) =>
      copy({ name, description, inputSchema: { ...inputSchema } }),
    ),
    systemPrompt: textOfPrompt(call.systemPrompt),
  };
}

/** The call as the hooks left it. What they did not change keeps Strands' own form, with its cache points. */
export function writeRequest(
  call: strands.InvokeModelContext,
  { messages, toolSpecs, systemPrompt }: ModelInput,
  transcript: Transcript,
): strands.InvokeModelContext {
  const { toolChoice } = call;
  const canChoose = toolSpecs.some(
    ({ name }) => !(toolChoice && 'tool' in toolChoice) || toolChoice.tool.name === name,
  );
  return {
    ...call,
    messages: transcript.restore(messages, call.messages),
    toolSpecs: toolSpecs.map((spec) => ({ ...call.toolSpecs.find(({ name }) => name === spec.name), ...copy(spec) })),
    systemPrompt: systemPrompt === textOfPrompt(call.systemPrompt) ? call.systemPrompt : systemPrompt,
    toolChoice: canChoose ? toolChoice : undefined,
  };
}

function textOfPrompt(prompt: strands.SystemPrompt | undefined): string | undefined {
  if (!Array.isArray(prompt)) return prompt;
  return prompt
    .flatMap((block) => {
      if (block.type === 'textBlock') return block.text;
      return block.type === 'guardContentBlock' ? (block.text?.text ?? []) : [];
    })
    .join('\n');
}
