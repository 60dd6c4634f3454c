import { isSame, reconcile } from '../data/reconcile.js';
import { validatedCopy } from '../data/schema.js';
import { copy, type Fields, InvalidValue } from '../data/value.js';
import { type EventType, HISTORY_FIELDS } from '../events/event-type.js';
import { hasField, misspelling, needsHistory, TOOL_USE_MISTAKES, whyNotWritable } from '../events/field-names.js';
import { copyMessage, isSameMessage } from '../events/message-copies.js';
import type { Message } from '../events/messages.js';
import { type InterruptRequest, interruptRequestSchema, toErrorInfo } from '../events/results.js';
import { EVENTS_BY_NAME } from '../events/table.js';
import type { InvocationContext } from '../events/views.js';
import type { Halt } from '../halt.js';
import type { HookCall } from '../hook.js';
import { type BuiltIn, UNCOPIED_FIELDS } from './built-in.js';
import type { ListEdits } from './list-edits.js';
import type { HookSpec } from './spec.js';

/** The fields that a redactor or a rewriter edits in place. */
const CONTENT = new Set(['messages', 'toolUse', 'toolSpecs', 'result', 'stopResponse']);

/** Defining them one by one is quicker than `defineProperties`, which first gathers them anew. */
const TOOL_USE_TRAPS = Object.entries(TOOL_USE_MISTAKES);

interface Touched {
  readonly original: unknown;
  /** For a list, the copies of its items as they were handed out, to recognise one that moved. */
  readonly copies?: readonly unknown[];
}

/**
 * The event that one hook is handed. A field is copied when the hook first touches it, and compared
 * afterwards. The copies are plain objects, which the hook may clone, keep or edit in place.
 */
export class EventDraft implements ProxyHandler<Fields> {
  readonly event: Fields;
  /** The first thing that the hook did wrong. */
  misuse: string | undefined;
  interrupt: InterruptRequest | undefined;
  /** The names of the answers that `interrupt()` has returned. */
  readonly answersRead = new Set<string>();

  private readonly spec: HookSpec;
  readonly #isBuiltIn: boolean;
  readonly #type: EventType;
  readonly #values: Fields;
  readonly #touched = new Map<string, Touched>();
  #closed = false;
  /** Whether what the hook wrote has been read, and was valid. */
  #succeeded = false;
  /** The fields that it has read since, in this turn of the event loop. */
  #watched: Set<string> | undefined;

  constructor(
    { spec, builtIn }: { readonly spec: HookSpec; readonly builtIn: BuiltIn | undefined },
    private readonly call: HookCall,
    private readonly halt: Halt,
    private readonly onLateUse: (use: string, context: InvocationContext) => void,
  ) {
    const { id, stepId, context, fields, shadow } = call;
    this.spec = spec;
    this.#isBuiltIn = builtIn !== undefined;
    this.#type = EVENTS_BY_NAME[spec.event];
    this.#values = Object.assign(
      { type: spec.event, id, stepId, context, shadow: spec.shadow || shadow === true },
      fields,
    );
    this.event = new Proxy(this.#values, this);
  }

  get(values: Fields, field: string | symbol): unknown {
    if (typeof field === 'symbol') return undefined;
    if (Object.hasOwn(values, field)) return this.#closed ? this.#readLate(field) : this.#read(field);
    if (field === 'signal') return this.halt.signal;
    if (field === 'interrupt') return (request: unknown) => this.#ask(request);
    if (field === 'answeredBy') return (name: string) => this.#approverOf(name);
    if (this.#closed) return values[field];
    if (!hasField(this.#type, field)) {
      // A guard that reads a misspelt field would find nothing to object to.
      const correction = misspelling(this.#type, field);
      if (correction) this.#refuse(correction);
    } else if (HISTORY_FIELDS.includes(field) && !this.spec.history) {
      this.#refuse(needsHistory(field));
    }
    return values[field];
  }

  set(values: Fields, field: string | symbol, value: unknown): boolean {
    const name = String(field);
    if (this.#closed) {
      this.#reportLateUse(`set ${name}`);
      return true;
    }
    const problem = whyNotWritable(this.#type, this.spec, name);
    if (problem) this.#refuse(problem);
    const original = values[name];
    // Only a relayed hook can assign a list that holds the original items, and they are then recognised where they moved.
    if (!this.#touched.has(name))
      this.#touched.set(name, { original, copies: Array.isArray(original) ? original : undefined });
    values[name] = value;
    return true;
  }

  getOwnPropertyDescriptor(values: Fields, field: string | symbol): PropertyDescriptor | undefined {
    if (typeof field === 'string' && Object.hasOwn(values, field)) this.#read(field);
    return Reflect.getOwnPropertyDescriptor(values, field);
  }

  deleteProperty(values: Fields, field: string | symbol): boolean {
    return this.set(values, field, undefined);
  }

  defineProperty(_values: Fields, field: string | symbol): boolean {
    return this.#refuse(`assign ${String(field)} with "=", as defining a property has no effect`);
  }

  close(): void {
    this.#closed = true;
  }

  /** Returns a function that reports any edit made from now on inside the fields that the hook has been handed. */
  watchForEdits(fields: Iterable<string> = this.#touched.keys()): () => void {
    const editable = [...fields].filter((field) => CONTENT.has(field) && !whyNotWritable(this.#type, this.spec, field));
    const snapshots = editable.map((field) => ({ field, snapshot: copy(this.#values[field]) }));
    return () => {
      const edited = snapshots.find(({ field, snapshot }) => !isSame(snapshot, this.#values[field]));
      if (edited) this.#reportLateUse(`edited ${edited.field}`);
    };
  }

  /** Whether a value is the event, a field that the hook may write, or an object directly under such a field. */
  holds(value: unknown): boolean {
    if (value === this.event) return true;
    return [...this.#touched.keys()].some((field) => {
      if (whyNotWritable(this.#type, this.spec, field)) return false;
      const own = this.#values[field];
      return own === value || (typeof value === 'object' && Object.values(own ?? {}).includes(value));
    });
  }

  /** The new value of each field that differs. Throws `InvalidValue`. */
  changes(listEdits: () => ListEdits): Fields {
    const changes: Fields = {};
    for (const [field, touched] of this.#touched) {
      const value = this.#settle(field, touched, listEdits);
      if (Object.is(value, touched.original)) continue;
      const problem = whyNotWritable(this.#type, this.spec, field);
      if (problem) throw new InvalidValue(problem);
      changes[field] = value;
    }
    this.#succeeded = true;
    return changes;
  }

  #settle(field: string, { original, copies }: Touched, listEdits: () => ListEdits): unknown {
    const draft = this.#values[field];
    if (this.#isUncopied(field)) return isUnchanged(original, draft) ? original : draft;
    try {
      if (!Array.isArray(original) || !Array.isArray(draft)) return reconcile(original, draft);
      return listEdits().settle(
        { original, copies: copies ?? [], isSameItem: holdsMessages(field) ? isSameMessage : isSame },
        draft,
        this.call.context,
      );
    } catch (error) {
      throw error instanceof InvalidValue ? new InvalidValue(`${field}: ${error.message}`) : error;
    }
  }

  /** An edit inside a field passes no trap, but it usually follows at once on reading the field. */
  #readLate(field: string): unknown {
    const value = this.#read(field);
    if (this.#succeeded && !this.#watched?.has(field)) {
      const check = this.watchForEdits([field]);
      this.#watched ??= new Set();
      this.#watched.add(field);
      queueMicrotask(() => {
        this.#watched?.delete(field);
        check();
      });
    }
    return value;
  }

  #read(field: string): unknown {
    const original = this.#values[field];
    if (typeof original !== 'object' || this.#touched.has(field) || this.#isUncopied(field)) return original;
    const own = holdsMessages(field) ? (original as Message[]).map(copyMessage) : copy(original);
    if (field === 'toolUse') for (const [name, trap] of TOOL_USE_TRAPS) Object.defineProperty(own, name, trap);
    this.#touched.set(field, { original, copies: Array.isArray(own) ? own.slice() : undefined });
    this.#values[field] = own;
    return own;
  }

  #isUncopied(field: string): boolean {
    return this.#isBuiltIn && UNCOPIED_FIELDS.has(field);
  }

  #ask(given: unknown): unknown {
    if (!this.#type.approves || this.spec.kind === 'observer') {
      this.#refuse('only callbacks and guards of BeforeTools and BeforeToolCall can call interrupt()');
    }
    let request: InterruptRequest;
    try {
      request = validatedCopy(interruptRequestSchema, given);
    } catch (error) {
      this.#refuse(`interrupt() takes { name, reason, expiresInMs }: ${toErrorInfo(error).message}`);
    }
    const { answers = {} } = this.call;
    if (this.#closed) return this.#reportLateUse('called interrupt()');
    if (Object.hasOwn(answers, request.name)) {
      this.answersRead.add(request.name);
      return copy(answers[request.name]);
    }
    this.interrupt ??= request;
    throw new Error(`The run pauses here until "${request.name}" is answered.`);
  }

  #approverOf(name: string): Fields | undefined {
    const { answeredBy = {} } = this.call;
    return Object.hasOwn(answeredBy, name) ? copy(answeredBy[name]) : undefined;
  }

  #refuse(problem: string): never {
    this.misuse ??= problem;
    throw new TypeError(problem);
  }

  #reportLateUse(use: string): void {
    // A hook that was told to stop has decided nothing, so its stragglers do no harm.
    if (!this.halt.halted) this.onLateUse(use, this.call.context);
  }
}

/** A list's items are told by identity, as an equal message may be the one that a cache knows. */
function isUnchanged(original: unknown, draft: unknown): boolean {
  if (!Array.isArray(original) || !Array.isArray(draft)) return isSame(original, draft);
  return original.length === draft.length && original.every((item, index) => item === draft[index]);
}

function holdsMessages(field: string): boolean {
  return field === 'messages' || field === 'history';
}
