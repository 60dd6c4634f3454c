import {
  type Halt,
  type Hook,
  type HookCall,
  type HookSpec,
  matches,
  noteOrigin,
  type Outcome,
} from 'hookbus/internal/contract';
import type { Controls } from 'hookbus/proto/bus';
import { obeying, orderFor } from '../catalog/controls.js';
import { queueObservation } from '../observers/observation.js';
import { electionMs } from '../store/election.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { Delivery } from './delivery.js';
import { NO_ANSWER, type Opening } from './find-replica.js';
import { InvocationLeases } from './invocation-leases.js';
import type { Service } from './service.js';

/** A call that went to a frozen replica gets to another in about a second. An open does in a tenth of that. */
const MIN_TIMEOUT_TO_ASSUME_MS = 2000;

interface LinkOptions extends Omit<Opening, 'open'> {
  readonly manifest: ServiceManifest;
  readonly controls?: Controls | undefined;
  readonly contextJson: string;
}

/** One invocation's use of one service. The hooks of the release that was current at its start bind it to its end. */
export class ServiceLink {
  /** As operators' orders leave them. */
  readonly specs: readonly HookSpec[];
  readonly #manifest: ServiceManifest;
  readonly #leases: InvocationLeases;

  constructor(
    private readonly service: Service,
    { manifest, controls, contextJson, session, linkFor }: LinkOptions,
  ) {
    this.specs = obeying(controls, manifest);
    this.#manifest = manifest;
    const origin = {
      release: manifest.release,
      ...(manifest.address !== manifest.service && { candidate: true as const }),
    };
    for (const spec of this.specs) noteOrigin(spec, origin);
    const disabled = manifest.specs.filter(
      (spec) => isConcluding(spec) && orderFor(controls, manifest, spec)?.mode === 'disabled',
    );
    const shadowed = this.specs.filter((spec) => isConcluding(spec) && spec.shadow);
    const open = { contextJson, disabled: disabled.map(nameOf), shadowed: shadowed.map(nameOf) };
    this.#leases = new InvocationLeases(service, manifest, { open, session, linkFor });
  }

  /** Gives a promise only if the invocation has to wait for a replica's answer. `names` are what `agents` matches. */
  open(names: readonly string[], signal: AbortSignal): Promise<void> | undefined {
    const isSilent = this.service.silence.covers(this.#manifest);
    const isAwaited = ({ kind, shadow, agents, onFailure }: HookSpec) =>
      kind !== 'observer' && !shadow && matches(agents, names) && !(isSilent && onFailure === 'continue');
    // If the loop waits for none of its hooks, it doesn't wait for their workers either.
    const awaited = this.specs.filter(isAwaited);
    if (awaited.length === 0) return undefined;
    this.service.isInUse = true;
    return !isSilent && mayAssume(awaited, this.specs) && this.#leases.assume() ? undefined : this.#leases.open(signal);
  }

  hooks(): Hook[] {
    return this.specs.map((spec) => ({
      spec: spec.kind === 'observer' ? this.#outlastingElection(spec) : spec,
      remote: true,
      run: (call, halt) =>
        spec.kind === 'observer'
          ? queueObservation(this.service.queueOf(spec.name), { spec, call, signal: halt.signal })
          : this.#run(spec, call, halt),
    }));
  }

  close(): void {
    this.#leases.close();
  }

  /** On this side an observer's time is that for storing its event, which must not be lost along with one NATS node. */
  #outlastingElection(spec: HookSpec): HookSpec {
    const timeoutMs = electionMs(this.service.connection);
    return spec.timeoutMs < timeoutMs ? { ...spec, timeoutMs } : spec;
  }

  #run(spec: HookSpec, call: HookCall, halt: Halt): Promise<Outcome> {
    const { silence } = this.service;
    const delivery = new Delivery(this.#leases, spec, call, halt);
    if (spec.onFailure === 'abort' || !silence.covers(this.#manifest)) return delivery.run();
    // A hook that may be skipped gets its time once for each silence of its service, and not once for each event.
    return silence.endsWithin(spec.timeoutMs).then((ended) => (ended ? delivery.run() : { failure: NO_ANSWER }));
  }
}

/** Whether the invocation loses nothing if its replica hasn't confirmed the open. */
function mayAssume(awaited: readonly HookSpec[], all: readonly HookSpec[]): boolean {
  // A replica that owes clean-up after a lost agent must know of the invocation before anything runs.
  const owesCleanUp = all.some((spec) => spec.kind === 'callback' && isConcluding(spec));
  if (owesCleanUp && !awaited.some(({ event }) => event === 'BeforeInvocation')) return false;
  return awaited.every(({ timeoutMs }) => timeoutMs >= MIN_TIMEOUT_TO_ASSUME_MS);
}

/** Whether a replica would run it by itself, if the agent were lost. */
function isConcluding({ event }: HookSpec): boolean {
  return event === 'AfterInvocation';
}

function nameOf({ name }: HookSpec): string {
  return name;
}
