import { BeforeInvocationEvent, BeforeToolCallEvent, type HookRegistry, readOptions } from 'hookbus';
import { z } from 'zod';
import { Provider, serviceOptionsSchema } from '../provider.js';
import { judge } from './judge.js';
import { type Policy, policySchema } from './policy.js';
import { readPolicyFile } from './policy-file.js';
import { JUDGE, type Resumption, readResumption } from './resumption.js';

/** After a stored conversation is restored, and before a callback can add messages that hide a resume. */
const RECALL_PRIORITY = -1_000_000;

const commonSchema = serviceOptionsSchema.extend({
  /** After another hook's pause, takes whoever answered for the caller. For apps in which callers answer for themselves. */
  answererIsCaller: z.boolean().default(false),
});
const fromCodeSchema = commonSchema.extend(policySchema.shape);
const fromFileSchema = commonSchema.extend({ file: z.union([z.string().min(1), z.instanceof(URL)]) });

export type ToolPolicyOptions = z.input<typeof fromCodeSchema> | z.input<typeof fromFileSchema>;

/** Allows a tool call, denies it or asks a person, by the first rule that matches. */
export class ToolPolicy extends Provider {
  readonly #policy: Policy;
  readonly #answererIsCaller: boolean;

  constructor(given: ToolPolicyOptions) {
    const options = readOptions('ToolPolicy', 'file' in Object(given) ? fromFileSchema : fromCodeSchema, given);
    super('tool-policy', options);
    this.#policy = 'file' in options ? readPolicyFile(options.file) : options;
    this.#answererIsCaller = options.answererIsCaller;
  }

  registerHooks(registry: HookRegistry): void {
    const stateKey = `${this.name}:resumption`;
    registry.addCallback(
      BeforeInvocationEvent,
      (event) => {
        const resumption = readResumption(event, this.name);
        if (resumption) event.invocationState[stateKey] = resumption;
      },
      { name: 'recall-caller', priority: RECALL_PRIORITY, history: true },
    );
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => {
        const resumption = event.invocationState[stateKey] as Resumption | undefined;
        const contextIsCaller = !resumption || this.#answererIsCaller;
        const refusal = judge(this.#policy, event, {
          caller: resumption?.caller ?? (contextIsCaller ? event.context.attributes : undefined),
          askedBy: resumption?.asked.find(({ toolUseId }) => toolUseId === event.toolUse.toolUseId)?.rule,
        });
        if (refusal !== undefined) event.cancel = refusal;
      },
      { name: JUDGE },
    );
  }
}
