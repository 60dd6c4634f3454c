import { InvalidValue, isPlainObject } from '../data/value.js';
import { invalidChange } from '../errors.js';
import { toErrorInfo } from '../events/results.js';
import type { InvocationContext } from '../events/views.js';
import type { Halt } from '../halt.js';
import type { Hook, HookCall, Outcome } from '../hook.js';
import { EventDraft } from './event-draft.js';
import { ListEdits } from './list-edits.js';
import type { HookSpec } from './spec.js';

export type HookFunction = (event: never) => unknown;

const VERDICT_KEYS = ['cancel', 'deny', 'block', 'allow', 'allowed', 'decision'];

/** Calls a user's function on a private draft of the event, and reports what it changed. */
export class LocalHook implements Hook {
  readonly remote = false;
  readonly #function: HookFunction;
  /** By invocation, each of which has one context. */
  readonly #listEdits = new WeakMap<InvocationContext, ListEdits>();

  constructor(
    readonly spec: HookSpec,
    run: HookFunction,
  ) {
    this.#function = run;
  }

  async run(call: HookCall, halt: Halt): Promise<Outcome> {
    const draft = new EventDraft(this.spec, call, halt);
    const run = this.#function;
    let thrown: Outcome | undefined;
    try {
      const returned = await run(draft.event as never);
      if (returned !== draft.event && this.#isVerdict(returned, draft, call)) {
        draft.misuse ??= "a hook's return value is not read. Set event.cancel instead";
      }
    } catch (cause) {
      const message = toErrorInfo(cause).message.replace(/\.$/, '');
      const detail = `threw on ${this.spec.event}: ${message}. Fix the hook, or what it depends on.`;
      thrown = { failure: { code: 'threw', detail, cause } };
    }
    draft.close();
    // Both stand even if the hook caught what they threw.
    if (draft.misuse) return { failure: invalidChange(this.spec.event, draft.misuse) };
    if (draft.interrupt) return { interrupt: draft.interrupt };
    return thrown ?? this.#changesOf(draft, call.context);
  }

  /** Only what is plainly meant as one, since an arrow function returns its last value by accident. */
  #isVerdict(returned: unknown, { event }: EventDraft, { answers }: HookCall): boolean {
    if (isPlainObject(returned)) return this.spec.kind !== 'observer' && VERDICT_KEYS.some((key) => key in returned);
    const isReason = typeof returned === 'string' && returned !== '';
    return isReason && this.spec.kind === 'guard' && event.cancel === undefined && !answers;
  }

  #changesOf(draft: EventDraft, context: InvocationContext): Outcome {
    try {
      return { changes: draft.changes(() => this.#listEditsIn(context)) };
    } catch (error) {
      const problem = error instanceof InvalidValue ? error.message : 'a value that it wrote could not be read';
      return { failure: invalidChange(this.spec.event, problem) };
    }
  }

  #listEditsIn(context: InvocationContext): ListEdits {
    const edits = this.#listEdits.get(context) ?? new ListEdits();
    this.#listEdits.set(context, edits);
    return edits;
  }
}
