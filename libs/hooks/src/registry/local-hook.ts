import { channel } from 'node:diagnostics_channel';
import { refuseUnread } from '../answers.js';
import { type Fields, InvalidValue } from '../data/value.js';
import { TooManyValues } from '../data/value-count.js';
import { invalidChange } from '../errors.js';
import { toErrorInfo } from '../events/results.js';
import type { InvocationContext } from '../events/views.js';
import type { Halt } from '../halt.js';
import type { Hook, HookCall, Outcome } from '../hook.js';
import { type ArrowForm, arrowFormOf } from './arrow-form.js';
import { type BuiltIn, traitsOf } from './built-in.js';
import { EventDraft } from './event-draft.js';
import { ListEdits } from './list-edits.js';
import { isRelayed, type Relay } from './relayed.js';
import { returnedVerdict } from './returned-verdict.js';
import type { HookSpec } from './spec.js';

export type HookFunction = (event: never) => unknown;

/** Publishes the id of each invocation in which a hook wrote too late, so that the test kit can report it at once. */
const lateWrites = channel('hookbus:late-write');
/** Publishes a check for edits through references that a hook has kept. Only the test kit can afford to run it. */
const lateEditChecks = channel('hookbus:late-edit-check');

/** Calls a user's function on a private draft of the event, and reports what it changed. */
export class LocalHook implements Hook {
  readonly remote = false;
  /** @internal Set for one of our own functions. */
  readonly builtIn: BuiltIn | undefined;
  readonly #function: HookFunction;
  readonly #form: ArrowForm | undefined;
  readonly #isRelayed: boolean;
  #listEdits: ListEdits | undefined;
  /** Set for good once the function has written too late, as its silence can no longer be taken for a pass. */
  #defect: string | undefined;

  constructor(
    readonly spec: HookSpec,
    run: HookFunction,
  ) {
    this.#function = run;
    this.builtIn = traitsOf(run);
    this.#isRelayed = isRelayed(run);
    this.#form = this.#isRelayed ? undefined : arrowFormOf(run);
  }

  async run(call: HookCall, halt: Halt): Promise<Outcome> {
    if (this.#defect) return this.#invalid(this.#defect);
    const draft = new EventDraft(this, call, halt, this.#onLateUse);
    const run = this.#function;
    let returned: unknown;
    let thrown: Outcome | undefined;
    try {
      returned = await run((this.#isRelayed ? this.#relay(draft, call, halt) : draft.event) as never);
    } catch (cause) {
      const message = toErrorInfo(cause).message.replace(/\.$/, '');
      const detail = `threw on ${this.spec.event}: ${message}. Fix the hook, or what it depends on.`;
      thrown = { failure: { code: cause instanceof TooManyValues ? 'too_large' : 'threw', detail, cause } };
    }
    draft.close();
    // These stand even if the hook caught what they threw.
    const problem = draft.misuse ?? this.#defect;
    if (problem) return this.#invalid(problem);
    if (draft.interrupt) return { interrupt: draft.interrupt };
    return thrown ?? refuseUnread(call, draft.answersRead, this.#outcomeOf(draft, returned, call.context));
  }

  #relay(draft: EventDraft, call: HookCall, halt: Halt): Relay {
    // Bound, as a closure would keep the whole event alive for as long as its holder lives.
    return { spec: this.spec, call, halt, draft, onLateUse: this.#onLateUseIn.bind(this, call.context) };
  }

  #onLateUseIn(context: InvocationContext, use: string): void {
    this.#onLateUse(use, context);
  }

  #outcomeOf(draft: EventDraft, returned: unknown, context: InvocationContext): Outcome {
    let changes: Fields;
    try {
      changes = draft.changes(() => (this.#listEdits ??= new ListEdits()));
    } catch (error) {
      return this.#invalid(error instanceof InvalidValue ? error.message : 'a value that it wrote could not be read');
    }
    if (lateEditChecks.hasSubscribers) lateEditChecks.publish({ context, check: draft.watchForEdits() });
    if (returned === undefined || returned === null) return { changes };
    const problem = returnedVerdict(this.spec, {
      returned,
      form: this.#form,
      changes,
      isOfEvent: draft.holds(returned),
    });
    return problem ? this.#invalid(problem) : { changes };
  }

  readonly #onLateUse = (use: string, { invocationId }: InvocationContext): void => {
    if (this.#defect) return;
    const { service, name, kind } = this.spec;
    const problem = `${use} after it had returned, which is too late to have an effect`;
    if (kind === 'observer') return process.emitWarning(`${service}/${name} ${problem}.`);
    this.#defect = `it ${problem}, so it now fails every time. Add the missing await, and start it again`;
    process.emitWarning(`${service}/${name}: ${this.#defect}.`);
    lateWrites.publish(invocationId);
  };

  #invalid(problem: string): Outcome {
    return { failure: invalidChange(this.spec.event, problem) };
  }
}
