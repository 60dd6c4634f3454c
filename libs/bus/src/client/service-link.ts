import { type Failure, type Halt, type Hook, type HookCall, type HookSpec, matches, type Outcome } from 'hookbus/host';
import type { Controls } from 'hookbus/proto/bus';
import { currentTrace } from 'hookbus/telemetry';
import { obeying, orderFor } from '../catalog/controls.js';
import { queueObservation } from '../observers/observation.js';
import { electionMs } from '../store/election.js';
import { covers, isPositional, type ServiceManifest } from '../wire/manifest.js';
import { findReplica, type Search } from './find-replica.js';
import { Lease } from './lease.js';
import type { Service } from './service.js';

/** How long an invocation's start waits for a replica. After that the stored manifest applies. */
const OPEN_TIMEOUT_MS = 1200;
const MAX_SENDS = 5;

type Terms = Pick<Search, 'contextJson' | 'known' | 'disabled'>;

/** One invocation's use of one service. It stays with one replica for as long as that answers. */
export class ServiceLink {
  #lease: Lease | undefined;
  #closed = false;
  /** The stored manifest, until a replica answers with its own. */
  manifest: ServiceManifest;
  private readonly contextJson: string;
  private readonly controls: Controls | undefined;

  constructor(
    private readonly service: Service,
    { manifest, contextJson, controls }: { manifest: ServiceManifest; contextJson: string; controls?: Controls },
  ) {
    this.manifest = manifest;
    this.contextJson = contextJson;
    this.controls = controls;
  }

  /** The hooks that bind the invocation. */
  get specs(): readonly HookSpec[] {
    return obeying(this.controls, this.manifest);
  }

  async open(agent: string, signal: AbortSignal): Promise<void> {
    const awaited = ({ kind, shadow, agents }: HookSpec) => kind !== 'observer' && !shadow && matches(agents, [agent]);
    // If the loop waits for none of its hooks, it doesn't wait for their workers either.
    if (!this.specs.some(awaited)) return;
    const search = { signal, patienceMs: OPEN_TIMEOUT_MS, timeoutMs: OPEN_TIMEOUT_MS };
    await this.#find(search);
    if (this.#lease && !covers(this.#lease.manifest, this.manifest)) {
      // An old replica would skip a new hook, so it serves only once the registered version has no replica left.
      const current = await findReplica(this.service, { ...search, ...this.#terms, exact: true });
      if (current instanceof Lease || current.code !== 'unavailable') {
        this.#lease.close();
        this.#lease = current instanceof Lease ? current : undefined;
      }
    }
    this.manifest = this.#lease?.manifest ?? this.manifest;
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
    this.#closed = true;
    this.#lease?.close();
  }

  /** On this side an observer's time is that for storing its event, which the loss of one NATS node must not fail. */
  #outlastingElection(spec: HookSpec): HookSpec {
    const timeoutMs = electionMs(this.service.connection);
    return spec.onFailure === 'abort' && spec.timeoutMs < timeoutMs ? { ...spec, timeoutMs } : spec;
  }

  async #run(spec: HookSpec, call: HookCall, halt: Halt): Promise<Outcome> {
    const deadline = performance.now() + spec.timeoutMs;
    const trace = currentTrace();
    for (let sends = 0; sends < MAX_SENDS && !halt.halted; sends++) {
      const lease = this.#lease?.isOpen ? this.#lease : await this.#failOver(spec, halt.signal);
      if (!(lease instanceof Lease)) return { failure: lease };
      if (!this.#offers(lease, spec)) {
        const detail =
          'was deployed anew in the middle of this invocation, and no replica has that hook now. Try again.';
        return { failure: { code: 'unavailable', detail } };
      }
      const onSilence = (spoke: AbortSignal) => void this.#replace(lease, spec, spoke);
      const outcome = await lease.call({ spec, call, deadline, trace, halt, onSilence });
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
    const prefers = (lease: Lease) => lease.replica === silent.replica || this.#offersAll(lease);
    const found = await findReplica(this.service, { ...this.#terms, signal: spoke, patienceMs: Infinity, prefers });
    if (!(found instanceof Lease)) return;
    const needed = silent.isOpen && !spoke.aborted && found.replica !== silent.replica && this.#offers(found, spec);
    if (!needed) return found.close();
    this.#lease = found;
    silent.close();
  }

  async #find(search: Omit<Search, keyof Terms>): Promise<Lease | Failure> {
    const found = await findReplica(this.service, { ...search, ...this.#terms });
    if (!(found instanceof Lease)) return found;
    // Guards that failed over together must end up on one replica.
    if (this.#closed || this.#lease?.isOpen) found.close();
    else this.#lease = found;
    return this.#lease ?? found;
  }

  get #terms(): Terms {
    const { contextJson, controls, manifest } = this;
    const isDisabled = (spec: HookSpec) =>
      spec.event === 'AfterInvocation' && orderFor(controls, manifest, spec)?.mode === 'disabled';
    return {
      contextJson,
      known: manifest,
      disabled: controls ? manifest.specs.filter(isDisabled).map(({ name }) => name) : [],
    };
  }

  #offersAll(lease: Lease): boolean {
    return this.specs.every((spec) => spec.kind === 'observer' || this.#offers(lease, spec));
  }

  /** Whether a replica of another version has the hook that binds this invocation. */
  #offers({ manifest }: Lease, spec: HookSpec): boolean {
    if (manifest.digest === this.manifest.digest) return true;
    const onEvent = ({ specs }: ServiceManifest) => specs.filter(({ event }) => event === spec.event);
    const offered = onEvent(manifest);
    if (isPositional(spec) && offered.length !== onEvent(this.manifest).length) return false;
    return offered.some(
      ({ name, kind, history }) => name === spec.name && kind === spec.kind && history === spec.history,
    );
  }
}
