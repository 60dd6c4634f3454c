import { type InvocationResult, type Message, SetupError } from 'hookbus';
import { readHistory, readPrompt, type Settings } from 'hookbus/internal/engine';
import { checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';
import { converse } from './converse.js';
import type { Setup } from './loop.js';
import { type Tool, tool } from './tool.js';

export interface AsToolOptions {
  /** The tool's name. The default is the agent's. */
  readonly name?: string;
  /** Tells the parent's model what the sub-agent is good for. */
  readonly description?: string;
}

interface Template {
  readonly name: string;
  readonly setup: Setup;
  readonly settings: Settings;
  readonly messages: readonly Message[];
}

const optionsSchema = z.strictObject({ name: z.string().optional(), description: z.string().optional() });

const inputSchema = z.object({
  input: z.string().regex(/\S/, 'expected a task').describe('The task, with all that the agent needs to know for it.'),
});

/** Each call is a new conversation, so any number can run at once. */
export function subAgentTool({ name, setup, settings, messages }: Template, options: AsToolOptions): Tool {
  checkSetup('The configuration of asTool()', optionsSchema, options as unknown);
  const history = readHistory(messages);
  return tool({
    name: options.name ?? name,
    description: options.description ?? `Hands a task to the agent "${name}", and returns its answer.`,
    inputSchema,
    async run({ input }, { delegate, signal }) {
      if (!delegate) {
        throw new SetupError(
          `The sub-agent "${name}" was not started, as its parent's hooks could not bind it. Give its tool to an Agent of "hookbus/agent", or pass step.delegate in the tool's context.`,
        );
      }
      const prompt = readPrompt(input);
      const result = await delegate({
        name,
        settings,
        history,
        signal,
        run: (sender, start) => converse(setup, settings, sender, start, start.answers ? undefined : prompt),
      });
      return answerIn(result);
    },
  });
}

/** The parent's model must not take a reply that was cut off or filtered for a whole one. */
function answerIn({ text, stopReason }: InvocationResult): string | undefined {
  if (stopReason === 'end_turn' || stopReason === 'stop_sequence') return text || undefined;
  return `${text}\n\n[The agent stopped early: ${stopReason}]`.trim();
}
