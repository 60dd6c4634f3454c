import { type Failure, Halt, type HookCall, type HookSpec, type Outcome } from 'hookbus/internal/contract';
import { currentTrace } from 'hookbus/telemetry';
import type { InvocationLeases } from './invocation-leases.js';
import { Lease, type NoOutcome, type RemoteCall } from './lease.js';
import { MAX_REPLICAS } from './reach.js';

const MAX_SENDS = 5;

const KEEPS_LOSING: Failure = {
  code: 'unavailable',
  detail: `lost its worker ${MAX_SENDS} times over one event. Check its logs.`,
};
const TOOK_REPLICAS_DOWN: Failure = {
  code: 'unavailable',
  detail: `lost ${MAX_REPLICAS} replicas over one event, so this invocation is sent to no more of them. Check their logs: its input may crash them.`,
};

/** Gets one call answered, through the loss or the silence of a replica. */
export class Delivery {
  readonly #remote: RemoteCall;
  #lease: Lease | undefined;
  #secondTry: { readonly halt: Halt; readonly outcome: Promise<Outcome | undefined> } | undefined;

  constructor(
    private readonly leases: InvocationLeases,
    spec: HookSpec,
    call: HookCall,
    halt: Halt,
  ) {
    const deadline = performance.now() + spec.timeoutMs;
    this.#remote = { spec, call, halt, deadline, trace: currentTrace(), onSilence: (spoke) => this.#onSilence(spoke) };
  }

  async run(): Promise<Outcome> {
    const { leases } = this;
    const { spec, halt } = this.#remote;
    leases.reach.begin();
    try {
      for (let sends = 0; sends < MAX_SENDS && !halt.halted; sends++) {
        const lease = leases.failure ?? leases.mainFor(spec) ?? (await leases.failOver(spec, halt.signal));
        if (!leases.reach.allows(lease instanceof Lease ? lease.replica : undefined))
          leases.failure = TOOK_REPLICAS_DOWN;
        if (leases.failure) return { failure: leases.failure };
        if (!(lease instanceof Lease)) return { failure: lease };
        this.#lease = lease;
        leases.reach.add(lease.replica);
        const outcome = this.#settle(lease, await lease.call(this.#remote)) ?? (await this.#secondTry?.outcome);
        if (outcome) return outcome;
      }
      return { failure: KEEPS_LOSING };
    } finally {
      this.#secondTry?.halt.halt(undefined);
      leases.reach.end();
    }
  }

  /** A silent replica may be frozen, or only busy. So it keeps the call, another gets it too, and the first answer counts. */
  #onSilence(spoke: AbortSignal): void {
    if (this.#secondTry) return;
    const halt = new Halt();
    this.#remote.halt.onHalt(() => halt.halt(undefined));
    this.#secondTry = { halt, outcome: this.#trySpare(this.#lease as Lease, spoke, halt) };
  }

  async #trySpare(silent: Lease, spoke: AbortSignal, halt: Halt): Promise<Outcome | undefined> {
    const { leases } = this;
    const spare = await leases.spareFor(this.#remote.spec, silent, spoke);
    const mayBeAsked = spare && leases.reach.allows(spare.replica);
    if (mayBeAsked) leases.reach.add(spare.replica);
    const outcome = mayBeAsked && this.#settle(spare, await spare.call({ ...this.#remote, halt, onSilence() {} }));
    // A replica that is full has not judged anything, and the silent one still may.
    const isAnswer = outcome && !('failure' in outcome && outcome.failure.code === 'overloaded');
    if (spare && isAnswer && !halt.halted) {
      leases.settleOn(spare);
      return outcome;
    }
    leases.releaseIdleSpare();
    this.#secondTry = undefined;
    return undefined;
  }

  #settle({ replica }: Lease, outcome: Outcome | NoOutcome): Outcome | undefined {
    if (outcome !== 'unanswered') this.leases.reach.takeBack(replica);
    return typeof outcome === 'string' ? undefined : outcome;
  }
}
