import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { HookSpec, Relay } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME, HISTORY_FIELDS, whyNotWritable } from 'hookbus/internal/events';
import { decodeJson, encodeJson, type Fields } from 'hookbus/internal/values';
import { currentTrace } from 'hookbus/telemetry';
import { type Report, reenact } from './report.js';
import { type Edit, SentItems } from './sent-items.js';

/** How long a hook may go on after it was told to stop. A thread can't be ended from outside, but its process can. */
export const STUCK_MS = 30_000;

const DID_NOTHING = 'null';

interface Listeners {
  /** Gets the frames that are not about hooks. */
  readonly onFrame: (kind: string, number: number, body: unknown) => void;
  readonly onStuck?: (spec: HookSpec) => void;
}

/** `lists` names the writes that are given as edits. */
type Reply = Report & { readonly lists: readonly string[] };

/** Calls hooks in one Python process. A frame is a line: its kind, a number, and JSON. */
export class PythonLink {
  readonly #items = new SentItems((numbers) => this.send('drop', 0, numbers));
  readonly #waiting = new Map<number, (reply: string | Error) => void>();
  readonly #rules = new WeakMap<HookSpec, ReturnType<typeof rulesFor>>();
  /** By the number of a hook. */
  readonly #onLateUse: Relay['onLateUse'][] = [];
  #lastCall = 0;
  #ending: Error | undefined;

  constructor(
    input: Readable,
    private readonly output: Writable,
    private readonly listeners: Listeners,
  ) {
    // A pipe fails only when the process has ended, which its owner hears of.
    output.on('error', () => {});
    createInterface({ input })
      .on('line', (line) => this.#receive(line))
      .on('error', () => {});
  }

  send(kind: string, number: number, body: unknown): void {
    this.output.write(`${kind} ${number} ${encodeJson(body)}\n`);
  }

  /** Fails the calls that are under way, and all later ones. */
  end(reason: Error): void {
    this.#ending = reason;
    for (const settle of this.#waiting.values()) settle(reason);
  }

  /** Runs the function that has this number in Python. */
  async run(functionNumber: number, relay: Relay): Promise<unknown> {
    if (this.#ending) throw this.#ending;
    const { spec, call, halt } = relay;
    const rules = this.#rules.get(spec) ?? rulesFor(spec, this.#onLateUse.length);
    this.#rules.set(spec, rules);
    this.#onLateUse[rules.hook] = relay.onLateUse;

    const { id, stepId, context, answers, answeredBy } = call;
    const { fields, lists, items } = this.#items.split(call.fields);
    Object.assign(fields, { id, stepId, context, shadow: spec.shadow || call.shadow === true });
    const number = ++this.#lastCall;
    const trace = currentTrace();
    this.send('call', number, { function: functionNumber, ...rules, fields, lists, items, answers, answeredBy, trace });

    const text = await this.#replyTo(number, relay);
    if (halt.halted) throw new Error('it was told to stop');
    if (text === DID_NOTHING) return undefined;
    const reply = decodeJson(text) as Reply;
    const writes: Fields = reply.writes;
    for (const field of reply.lists) writes[field] = this.#items.join(writes[field] as Edit[], call.fields);
    return reenact(relay, reply);
  }

  #replyTo(number: number, { spec, halt }: Relay): Promise<string> {
    return new Promise((resolve, reject) => {
      let stuck: NodeJS.Timeout | undefined;
      this.#waiting.set(number, (reply) => {
        this.#waiting.delete(number);
        clearTimeout(stuck);
        if (typeof reply === 'string') resolve(reply);
        else reject(reply);
      });
      halt.onHalt(() => {
        if (!this.#waiting.has(number)) return;
        this.send('halt', number, null);
        stuck = setTimeout(() => this.listeners.onStuck?.(spec), STUCK_MS).unref();
      });
    });
  }

  #receive(line: string): void {
    const [head = '', kind = '', number] = /^(\w+) (\d+) /.exec(line) ?? [];
    const body = line.slice(head.length);
    // Read by the call, so that a reply which is past a limit fails only that.
    if (kind === 'reply') return this.#waiting.get(Number(number))?.(body);
    let decoded: unknown;
    try {
      decoded = decodeJson(body);
    } catch {
      // The last line of a process that was killed may be cut short.
      return this.listeners.onFrame('unreadable', Number(number), undefined);
    }
    if (kind === 'late') this.#onLateUse[Number(number)]?.(String(decoded));
    else this.listeners.onFrame(kind, Number(number), decoded);
  }
}

/** What Python must know of a hook, to raise at the line where it makes a mistake. */
function rulesFor(spec: HookSpec, hook: number) {
  const type = EVENTS_BY_NAME[spec.event];
  const writable = [...Object.keys(type.writes), 'evidence'].filter((field) => !whyNotWritable(type, spec, field));
  return { hook, event: spec.event, kind: spec.kind, writable, withheld: spec.history ? [] : HISTORY_FIELDS };
}
