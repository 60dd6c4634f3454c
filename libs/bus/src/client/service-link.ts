import { type Failure, type Hook, type HookCall, type HookSpec, matches, type Outcome } from 'hookbus/host';
import { currentTrace } from 'hookbus/telemetry';
import { queueObservation } from '../observers/observation.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { findReplica, type Search } from './find-replica.js';
import { Lease } from './lease.js';
import type { Service } from './service.js';

/** How long an invocation's start waits for a replica. After that the stored manifest applies. */
const OPEN_TIMEOUT_MS = 1200;
const MAX_SENDS = 5;

/** One invocation's use of one service. It stays with one replica for as long as that answers. */
export class ServiceLink {
  #lease: Lease | undefined;
  #closed = false;

  constructor(
    private readonly service: Service,
    /** What binds the invocation: the stored manifest, until a replica answers with its own. */
    public manifest: ServiceManifest,
    private readonly contextJson: string,
  ) {}

  async open(agent: string, signal: AbortSignal): Promise<void> {
    const awaited = ({ kind, shadow, agents }: HookSpec) => kind !== 'observer' && !shadow && matches(agents, [agent]);
    // If the loop waits for none of its hooks, it doesn't wait for their workers either.
    if (!this.manifest.specs.some(awaited)) return;
    await this.#find({ signal, patienceMs: OPEN_TIMEOUT_MS, timeoutMs: OPEN_TIMEOUT_MS });
    this.manifest = this.#lease?.manifest ?? this.manifest;
  }

  hooks(): Hook[] {
    return this.manifest.specs.map((spec) => ({
      spec,
      remote: true,
      run: (call, signal) =>
        spec.kind === 'observer'
          ? queueObservation(this.service.queueOf(spec.name), { spec, call, signal })
          : this.#run(spec, call, signal),
    }));
  }

  close(): void {
    this.#closed = true;
    this.#lease?.close();
  }

  async #run(spec: HookSpec, call: HookCall, signal: AbortSignal): Promise<Outcome> {
    const deadline = performance.now() + spec.timeoutMs;
    const trace = currentTrace();
    for (let sends = 0; sends < MAX_SENDS && !signal.aborted; sends++) {
      const lease = this.#lease?.isOpen ? this.#lease : await this.#failOver(spec, signal);
      if (!(lease instanceof Lease)) return { failure: lease };
      if (!this.#offers(lease, spec)) {
        const detail =
          'was deployed anew in the middle of this invocation, and no replica has that hook now. Try again.';
        return { failure: { code: 'unavailable', detail } };
      }
      const onSilence = (spoke: AbortSignal) => void this.#replace(lease, spec, spoke);
      const outcome = await lease.call({ spec, call, deadline, trace, signal, onSilence });
      if (outcome) return outcome;
    }
    return {
      failure: { code: 'unavailable', detail: `lost its worker ${MAX_SENDS} times over one event. Check its logs.` },
    };
  }

  #failOver(spec: HookSpec, signal: AbortSignal): Promise<Lease | Failure> {
    return this.#find({ signal, patienceMs: spec.timeoutMs / 2, prefers: (lease) => this.#offersAll(lease) });
  }

  /** A silent replica may be frozen, or only busy. It keeps the call unless another one answers first. */
  async #replace(silent: Lease, spec: HookSpec, spoke: AbortSignal): Promise<void> {
    const { service, contextJson, manifest: known } = this;
    const prefers = (lease: Lease) => lease.replica === silent.replica || this.#offersAll(lease);
    const found = await findReplica(service, { contextJson, known, signal: spoke, patienceMs: Infinity, prefers });
    if (!(found instanceof Lease)) return;
    const needed = silent.isOpen && !spoke.aborted && found.replica !== silent.replica && this.#offers(found, spec);
    if (!needed) return found.close();
    this.#lease = found;
    silent.close();
  }

  async #find(search: Omit<Search, 'contextJson' | 'known'>): Promise<Lease | Failure> {
    const found = await findReplica(this.service, { ...search, contextJson: this.contextJson, known: this.manifest });
    if (!(found instanceof Lease)) return found;
    // Guards that failed over together must end up on one replica.
    if (this.#closed || this.#lease?.isOpen) found.close();
    else this.#lease = found;
    return this.#lease ?? found;
  }

  #offersAll(lease: Lease): boolean {
    return this.manifest.specs.every((spec) => spec.kind === 'observer' || this.#offers(lease, spec));
  }

  /** Whether a replica of another version has the hook that binds this invocation. */
  #offers({ manifest }: Lease, spec: HookSpec): boolean {
    if (manifest.digest === this.manifest.digest) return true;
    const onEvent = ({ specs }: ServiceManifest) => specs.filter(({ event }) => event === spec.event);
    const offered = onEvent(manifest);
    // A name made from a position means another hook once one has been added or taken out.
    if (spec.name.startsWith(`${spec.event}-`) && offered.length !== onEvent(this.manifest).length) return false;
    return offered.some(
      ({ name, kind, history }) => name === spec.name && kind === spec.kind && history === spec.history,
    );
  }
}
