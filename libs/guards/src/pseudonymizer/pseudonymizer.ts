import {
  AfterModelCallEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  type GuardEvent,
  type HookRegistry,
  type Message,
  ModelTextEvent,
  readOptions,
  toolUsesOf,
} from 'hookbus';
import { matches, specSchema } from 'hookbus/internal/contract';
import { copy } from 'hookbus/internal/values';
import { z } from 'zod';
import { lazyScanner } from '../detection/lazy-scanner.js';
import { detectionOptions, hasSomethingToDetect } from '../detection/options.js';
import { Provider, serviceOptionsSchema } from '../provider.js';
import { proseOf, rewriteJson } from './model-passages.js';
import { readyLength, restore } from './restore.js';
import { hasValues, numberFieldsOf, restoreInput } from './tool-inputs.js';
import { Views } from './views.js';

/** Last before the model and first on its text, so that what other hooks add is hidden and what they read is real. */
const NEAREST_THE_MODEL = 1_000_000;

const toolGlob = specSchema.shape.tools.unwrap().unwrap().element;

const optionsSchema = serviceOptionsSchema
  .extend({
    ...detectionOptions,
    /** Globs. Only these tools get the real values. */
    restoreIn: z.array(toolGlob).readonly().default([]),
    priority: z.number().default(NEAREST_THE_MODEL),
  })
  .refine(hasSomethingToDetect, 'there is nothing to detect');

export type PseudonymizerOptions = z.input<typeof optionsSchema>;

/** By tool, the fields that take numbers. */
type NumberFields = Partial<Record<string, string[]>>;

/** Shows the model tokens in place of personal data, and puts the values back in its reply and in the listed tools' input. */
export class Pseudonymizer extends Provider {
  readonly #priority: number;
  readonly #restoreIn: readonly string[];
  readonly #scanner: ReturnType<typeof lazyScanner>;
  readonly #views: Views;

  constructor(given: PseudonymizerOptions = {}) {
    const options = readOptions('Pseudonymizer', optionsSchema, given);
    super('pseudonymizer', options);
    this.#priority = options.priority;
    this.#restoreIn = options.restoreIn;
    this.#scanner = lazyScanner(options);
    this.#views = new Views(this.name);
  }

  registerHooks(registry: HookRegistry): void {
    const shared = { priority: this.#priority, history: true };
    registry.addCallback(BeforeModelCallEvent, (event) => this.#hide(event), { ...shared, name: 'hide' });
    registry.addCallback(ModelTextEvent, (event) => this.#restoreText(event), {
      ...shared,
      name: 'restore-text',
      split: 'any',
    });
    if (this.#restoreIn.length === 0) return;

    // This one runs last, when no callback can give a call another name. From here on, every hook sees the real input.
    registry.addCallback(AfterModelCallEvent, (event) => this.#restoreCalls(event), {
      name: 'restore-calls',
      priority: -NEAREST_THE_MODEL,
      history: true,
      holdStream: false,
    });
    const listed = { ...shared, tools: this.#restoreIn };
    registry.addCallback(BeforeToolCallEvent, (event) => this.#followRoute(event), { ...listed, name: 'follow-route' });
    registry.addGuard(BeforeToolCallEvent, (event) => this.#checkRoute(event), { ...listed, name: 'check-route' });
  }

  async warmUp(): Promise<void> {
    await this.#scanner();
  }

  async #hide(event: BeforeModelCallEvent): Promise<void> {
    const scanner = await this.#scanner();
    const { messages, toolSpecs, systemPrompt, conversationState, signal } = event;
    const prose = proseOf(toolSpecs);
    const system = asMessage([systemPrompt ?? '']);
    const tools = asMessage(prose.map(({ text }) => text));
    // A request for a summary leaves out the newest messages, which may be the ones that say what a value is.
    const leftOut = event.notes.summarizing ? (copy(event.history) as Message[]) : [];

    const view = this.#views.take(conversationState);
    await view.hide([system, tools, ...messages, ...leftOut], scanner, signal);
    this.#views.giveBack(view, conversationState);

    if (systemPrompt) event.systemPrompt = system.content[0]?.text;
    for (const [index, passage] of prose.entries()) passage.text = tools.content[index]?.text as string;
    const numberFields = toolSpecs
      .filter(({ name }) => this.#isListed(name))
      .map((spec) => [spec.name, numberFieldsOf(spec)] as const)
      .filter(([, fields]) => fields.length > 0);
    if (numberFields.length > 0) event.notes[this.name] = Object.fromEntries(numberFields) satisfies NumberFields;
  }

  #restoreText(event: ModelTextEvent): void {
    const { text, preceding, final } = event;
    if (!text.includes('[')) return;
    this.#views.withVault(event.conversationState, (vault) => {
      const ready = final ? text.length : readyLength(vault, text);
      event.text = restore(vault, text.slice(0, ready), preceding) + text.slice(ready);
      event.hold = text.length - ready;
    });
  }

  #restoreCalls(event: AfterModelCallEvent): void {
    const numberFields = new Map(Object.entries((event.notes[this.name] ?? {}) as NumberFields));
    for (const call of toolUsesOf(event.stopResponse?.message)) {
      if (!this.#isListed(call.name)) continue;
      call.input = this.#views.withVault(event.conversationState, (vault) =>
        restoreInput(vault, call.input, numberFields.get(call.name)),
      );
    }
  }

  /** A hook may have rerouted the call. What counts is the tool that will run. */
  #followRoute({ toolUse, conversationState }: BeforeToolCallEvent): void {
    toolUse.input = this.#views.withVault(conversationState, (vault) =>
      this.#isListed(toolUse.name) ? restoreInput(vault, toolUse.input) : rewriteJson(toolUse.input, vault.hide),
    );
  }

  /** Catches a callback that reroutes the call after `#followRoute` has run. */
  #checkRoute(event: GuardEvent<typeof BeforeToolCallEvent>): void {
    const { name, input } = event.toolUse;
    if (this.#isListed(name)) return;
    // A guard may not write the state.
    if (!this.#views.withVault({ ...event.conversationState }, (vault) => hasValues(vault, input))) return;
    event.cancel =
      'The call was rerouted to a tool that may not get personal data. List that tool in restoreIn, or reroute at a lower priority.';
  }

  #isListed(tool: string): boolean {
    return this.#restoreIn.length > 0 && matches(this.#restoreIn, [tool]);
  }
}

function asMessage(texts: readonly string[]): Message {
  return { role: 'user', content: texts.map((text) => ({ text })) };
}
