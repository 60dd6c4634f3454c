import { BeforeToolCallEvent, type HookRegistry, readOptions } from 'hookbus';
import { z } from 'zod';
import { Provider, serviceOptionsSchema } from '../provider.js';
import { judge } from './judge.js';
import { type Policy, policySchema } from './policy.js';
import { readPolicyFile } from './policy-file.js';

const fromCodeSchema = serviceOptionsSchema.extend(policySchema.shape);
const fromFileSchema = serviceOptionsSchema.extend({ file: z.union([z.string().min(1), z.instanceof(URL)]) });

export type ToolPolicyOptions = z.input<typeof fromCodeSchema> | z.input<typeof fromFileSchema>;

/** Allows a tool call, denies it or asks a person, by the first rule that matches. */
export class ToolPolicy extends Provider {
  readonly #policy: Policy;

  constructor(given: ToolPolicyOptions) {
    const options = readOptions('ToolPolicy', 'file' in Object(given) ? fromFileSchema : fromCodeSchema, given);
    super('tool-policy', options);
    this.#policy = 'file' in options ? readPolicyFile(options.file) : options;
  }

  registerHooks(registry: HookRegistry): void {
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => {
        const refusal = judge(this.#policy, event);
        if (refusal !== undefined) event.cancel = refusal;
      },
      // A stored question is tied to this name, and could not be answered under another.
      { name: 'judge-tool-call' },
    );
  }
}
