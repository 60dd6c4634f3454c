import { randomUUID } from 'node:crypto';
import { HookError, type Message, ModelTextEvent } from 'hookbus';
import { type Hook, type HookCall, isSet, type Verdict } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { Chain, SharedState } from '../chain/chain.js';
import { withChangedKeys } from '../chain/family.js';
import { type Fired, fieldsFor, reasonOf, type Step, type TextVerdicts } from '../chain/firing.js';
import type { Lineup } from '../chain/order.js';
import { Gate } from './gate.js';
import type { Piece } from './pieces.js';
import { type Sink, toAll } from './sink.js';
import { Stage, type StageOwner } from './stage.js';

export interface TextStreamOptions {
  readonly hooks: Pick<Lineup<Hook>, 'callback' | 'guard'>;
  readonly step: Step;
  readonly history: readonly Message[];
  /** Gets text as soon as every hook has let it go. */
  readonly onText?: ((text: string) => void) | undefined;
  /** Called as soon as a hook has cancelled the reply or failed. */
  readonly onRefusal?: () => void;
}

/** The text of one reply on its way through the hooks: the callbacks one after another, then the guards side by side. */
export class TextStream implements StageOwner {
  /** The text blocks that have passed whole, as the hooks left them. */
  readonly blocks: string[] = [];

  readonly #stages: Stage[] = [];
  readonly #input: Sink;
  readonly #shadows = new Map<Stage, Promise<Verdict>>();
  readonly #ended: Promise<Fired>;

  constructor(
    private readonly chain: Chain,
    private readonly options: TextStreamOptions,
  ) {
    const { callback, guard } = options.hooks;
    this.#input = callback.reduceRight((next, hook) => this.#before(next, hook), this.#guarded(this.#output(), guard));
    chain.signal.addEventListener('abort', this.#onAbort);
    if (chain.signal.aborted) this.#onAbort();
    this.#ended = chain.traceEvent(ModelTextEvent.name, () => this.#run());
  }

  write(text: string): void {
    this.#input.write(text);
  }

  endBlock(): void {
    this.#input.endBlock();
  }

  /** Resolves once no hook has a piece to judge. */
  async caughtUp(): Promise<void> {
    for (const stage of this.#stages) await stage.caughtUp();
  }

  /** Releases nothing more. Shadow hooks still judge what has reached them. */
  stop(): void {
    for (const stage of this.#stages) {
      if (stage.hook.spec.shadow) stage.close();
      else stage.stop();
    }
  }

  /** Waits for the hooks that bind. After an abort or a stop some text is unjudged, and `blocks` lacks it. */
  async finish(): Promise<TextVerdicts> {
    this.#input.close();
    const { failure, cancellation } = await this.#ended;
    const verdicts = this.#stages.map((stage) => ({
      hook: stage.hook,
      verdict: this.#shadows.get(stage) ?? stage.verdict,
    }));
    return { verdicts, failure, cancellation };
  }

  callFor({ spec }: Hook, piece: Piece): HookCall {
    const { chain, options } = this;
    const { step, history } = options;
    const fields = fieldsFor(spec, { ...piece, hold: 0, history, ...chain.sharedState(step) });
    return { id: randomUUID(), stepId: step.id, context: chain.context, fields };
  }

  /** Stages are at work at the same time, so only the keys that a callback changed are taken from it. */
  share({ fields }: HookCall, changes: Fields): void {
    const { step } = this.options;
    const shared = this.chain.sharedState(step);
    for (const name of Object.keys(shared) as (keyof SharedState)[]) {
      if (name in changes)
        shared[name] = withChangedKeys(shared[name], fields[name] as Fields, changes[name] as Fields);
    }
    this.chain.keepSharedState(step, shared);
  }

  refuse(): void {
    this.stop();
    this.options.onRefusal?.();
  }

  async #run(): Promise<Fired> {
    const binding: Promise<unknown>[] = [];
    for (const stage of this.#stages) {
      const ended = this.chain
        .traceHop(stage.hook, () => stage.run())
        .then((verdict) => {
          const whole = stage.wholeReply();
          if (whole) this.chain.tap(stage.hook, whole.call, whole.verdict);
          return verdict;
        });
      if (stage.hook.spec.shadow) this.#shadows.set(stage, ended);
      else binding.push(ended);
    }
    await Promise.all(binding);
    this.chain.signal.removeEventListener('abort', this.#onAbort);
    return { fields: {}, writers: {}, interrupts: [], ...refusalAmong(this.#stages) };
  }

  #output(): Sink {
    let block = '';
    const write = (text: string) => {
      block += text;
      this.options.onText?.(text);
    };
    const endBlock = () => {
      this.blocks.push(block);
      block = '';
    };
    return { write, endBlock, close() {} };
  }

  #guarded(output: Sink, guards: readonly Hook[]): Sink {
    const gate = new Gate(output);
    const stages = guards.map((hook) => new Stage(hook, this, hook.spec.shadow ? undefined : gate.addGuard()));
    this.#stages.push(...stages);
    return toAll([guards.some(({ spec }) => !spec.shadow) ? gate : output, ...stages]);
  }

  /** Puts a callback in front of `next`. A shadow hook gets the same text beside it, and nothing waits for it. */
  #before(next: Sink, hook: Hook): Sink {
    const stage = new Stage(hook, this, hook.spec.shadow ? undefined : next);
    this.#stages.unshift(stage);
    return hook.spec.shadow ? toAll([stage, next]) : stage;
  }

  readonly #onAbort = (): void => {
    for (const stage of this.#stages) stage.stop(this.chain.signal);
  };
}

/** A failure beats a cancellation, and among equals the first in the chain speaks. */
function refusalAmong(stages: readonly Stage[]): Pick<Fired, 'failure' | 'cancellation'> {
  let cancellation: Fired['cancellation'];
  for (const { hook, verdict } of stages) {
    const { service, name, event, shadow, onFailure } = hook.spec;
    if (shadow) continue;
    const { failure, changes = {} } = verdict;
    const by = { service, hook: name };
    if (failure && onFailure === 'abort') return { failure: new HookError({ ...by, event }, failure) };
    if (isSet(changes.cancel)) cancellation ??= { reason: reasonOf(changes.cancel), by, veto: true };
  }
  return { cancellation };
}
