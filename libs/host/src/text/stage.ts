import type { Decision } from 'hookbus';
import { decisionOf, Halt, type Hook, type HookCall, isSet, type Verdict } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import { hop } from '../chain/hop.js';
import { Pace } from './pace.js';
import { type Piece, Pieces } from './pieces.js';
import type { Sink } from './sink.js';

/** What a stage needs of the stream that it is part of. */
export interface StageOwner {
  callFor(hook: Hook, piece: Piece): HookCall;
  /** Keeps what a callback wrote for other hooks. */
  share(call: HookCall, changes: Fields): void;
  /** A hook has cancelled the reply, or failed in a way that ends it. */
  refuse(): void;
}

/** One hook on a reply's text. It judges one piece at a time, so text that comes meanwhile makes the next piece larger. */
export class Stage implements Sink {
  /** What the hook has made of all its pieces so far. */
  verdict: Verdict;

  readonly #pieces: Pieces;
  readonly #pace: Pace | undefined;
  #lastCall: HookCall | undefined;
  /** What it has let go, followed by its latest piece. */
  #judged = '';
  /** All the text that it has let go, as it left it. */
  #passed = '';
  readonly #written: Fields = {};
  #closed = false;
  #stopped = false;
  #judging: Promise<void> | undefined;
  #halt: Halt | undefined;
  #wake: (() => void) | undefined;

  /** A shadow hook has no `next`. */
  constructor(
    readonly hook: Hook,
    private readonly owner: StageOwner,
    private readonly next?: Sink,
  ) {
    this.#pieces = new Pieces(hook.spec.split);
    this.#pace = hook.remote ? new Pace() : undefined;
    this.verdict = { decision: decisionOf(hook.spec, 'skipped') };
  }

  write(text: string): void {
    this.#pieces.write(text);
    this.#wake?.();
  }

  endBlock(): void {
    this.#pieces.endBlock();
    this.#wake?.();
  }

  close(): void {
    this.#closed = true;
    this.#pace?.hurry();
    this.#wake?.();
  }

  /** Lets nothing more go. A hop that is under way runs to its end, unless the invocation was aborted. */
  stop(abort?: AbortSignal): void {
    this.#stopped = true;
    if (abort) this.#halt?.halt(abort.reason);
    this.#pace?.hurry();
    this.#wake?.();
  }

  /** Resolves once the hook has no piece to judge. */
  async caughtUp(): Promise<void> {
    // One turn is enough for a stage that has been woken to take its piece.
    do await this.#judging;
    while (this.#judging);
  }

  /** Resolves once the stage has been stopped, or has been closed and has no piece left. Never rejects. */
  async run(): Promise<Verdict> {
    while (!this.#stopped) {
      const piece = this.#pieces.next();
      this.#judging = piece && this.#judge(piece);
      if (!piece && this.#closed) break;
      await (this.#judging ?? new Promise<void>((resolve) => (this.#wake = resolve)));
    }
    this.#judging = undefined;
    this.#pace?.end();
    this.next?.close();
    return this.verdict;
  }

  /** All its pieces as one call and one verdict. Text that a callback still holds is left out, as it may be unredacted. */
  wholeReply(): { call: HookCall; verdict: Verdict } | undefined {
    if (!this.#lastCall) return undefined;
    const { final: _final, preceding: _preceding, hold: _hold, ...fields } = this.#lastCall.fields;
    const { text, hold: _held, ...changes } = this.#written;
    return {
      call: { ...this.#lastCall, fields: { ...fields, text: this.#judged } },
      verdict: { ...this.verdict, changes: text === undefined ? changes : { text: this.#passed, ...changes } },
    };
  }

  async #judge(piece: Piece): Promise<void> {
    const { hook, owner, next } = this;
    const call = owner.callFor(hook, piece);
    this.#lastCall = call;
    this.#judged = this.#passed + piece.text;
    this.#halt = new Halt();
    const { decision, changes = {}, failure } = await hop(hook, call, this.#halt);
    const { text = piece.text, hold = 0, cancel } = changes as { text?: string; hold?: number; cancel?: unknown };
    const earlier = this.verdict;
    this.verdict = { decision: together(earlier.decision, decision), changes, failure: failure ?? earlier.failure };
    Object.assign(this.#written, changes);
    if (next) owner.share(call, changes);

    if (isSet(cancel) || (failure && hook.spec.onFailure === 'abort')) {
      this.#stopped = true;
      if (next) owner.refuse();
    }
    if (this.#stopped) return;
    const passed = this.#pieces.letGo(piece, text, hold);
    this.#passed += passed;
    if (passed !== '') next?.write(passed);
    if (piece.final) next?.endBlock();
    // The reply's first words never wait.
    else if (this.#passed !== '') await this.#pace?.rest(decision.durationMs);
  }
}

const WEIGHT: readonly Decision['outcome'][] = ['skipped', 'ok', 'changed', 'failed', 'cancelled'];

/** One decision for many pieces: the weightiest outcome, every field changed, and the whole time that they took. */
function together(earlier: Decision, latest: Decision): Decision {
  // Holding text back changes nothing in it.
  const changed = [...new Set([...earlier.changed, ...latest.changed])].filter((field) => field !== 'hold');
  const decision = WEIGHT.indexOf(latest.outcome) >= WEIGHT.indexOf(earlier.outcome) ? latest : earlier;
  const outcome = decision.outcome === 'changed' && changed.length === 0 ? 'ok' : decision.outcome;
  return { ...decision, outcome, changed, durationMs: earlier.durationMs + latest.durationMs };
}
