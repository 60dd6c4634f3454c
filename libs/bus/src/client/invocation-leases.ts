import { settleWithin } from 'hookbus/internal/async';
import type { Failure, HookSpec } from 'hookbus/internal/contract';
import { isPositional, type ServiceManifest } from '../wire/manifest.js';
import { assumeReplica, findReplica, type Opening, type Search } from './find-replica.js';
import { Lease } from './lease.js';
import { Reach } from './reach.js';
import type { Service } from './service.js';

/** How long an invocation's start waits for a replica. After that each hook looks for one in its own time. */
const OPEN_TIMEOUT_MS = 1200;
/** How long a failover waits to learn of a promotion, before it goes by what it knows. */
const REFRESH_PATIENCE_MS = 100;

const REDEPLOYED: Failure = {
  code: 'unavailable',
  detail: 'was deployed anew in the middle of this invocation, and no replica has that hook now. Try again.',
};

/**
 * One invocation's hold on a service's replicas. It stays with one for as long as that answers. Another has to be of
 * the invocation's own release or of the current one, so a release that stands by never takes over from a later one.
 */
export class InvocationLeases {
  /** Set once a call has taken replicas down. The invocation's later events may hold the same input. */
  failure: Failure | undefined;

  readonly reach = new Reach();

  #main: Lease | undefined;
  /** On a second replica, while the main one is silent. */
  #spare: Lease | undefined;
  #closed = false;

  constructor(
    private readonly service: Service,
    private readonly manifest: ServiceManifest,
    private readonly opening: Opening,
  ) {}

  /** Whether it could choose a replica without asking one. */
  assume(): boolean {
    this.#main = assumeReplica(this.service, this.manifest, this.opening);
    return this.#main !== undefined;
  }

  async open(signal: AbortSignal): Promise<void> {
    await this.#findMain(undefined, { signal, patienceMs: OPEN_TIMEOUT_MS, timeoutMs: OPEN_TIMEOUT_MS });
  }

  /** The replica that has the invocation, unless it has left or lacks this hook. */
  mainFor(spec: HookSpec): Lease | undefined {
    return this.#main?.isOpen && this.#offers(this.#main.manifest, spec) ? this.#main : undefined;
  }

  async failOver(spec: HookSpec, signal: AbortSignal): Promise<Lease | Failure> {
    if (this.#main?.isOpen) return REDEPLOYED;
    if (this.#spare?.isOpen) this.settleOn(this.#spare);
    else {
      await settleWithin(REFRESH_PATIENCE_MS, this.service.refresh());
      const found = await this.#findMain(spec, { signal, patienceMs: spec.timeoutMs / 2 });
      const { current = this.manifest } = this.service;
      if (!(found instanceof Lease) && this.#offers(current, spec)) return found;
    }
    return this.mainFor(spec) ?? REDEPLOYED;
  }

  /** Another replica than the silent one, if one answers before `signal` aborts. Concurrent calls get the same one. */
  async spareFor(spec: HookSpec, silent: Lease, signal: AbortSignal): Promise<Lease | undefined> {
    this.service.roster.strike(silent.replica);
    if (!this.#spare?.isOpen) {
      const found = await this.#find(spec, { signal, patienceMs: Infinity });
      if (!(found instanceof Lease)) return undefined;
      const isNeeded = silent === this.#main && silent.isOpen && found.replica !== silent.replica;
      if (isNeeded && !this.#spare?.isOpen) this.#spare = found;
      else found.close();
    }
    return this.#spare?.isOpen && this.#offers(this.#spare.manifest, spec) ? this.#spare : undefined;
  }

  /** Moves the invocation to the spare replica, which has answered first. */
  settleOn(spare: Lease): void {
    if (spare !== this.#spare) return;
    this.#main?.close();
    this.#main = spare;
    this.#spare = undefined;
  }

  releaseIdleSpare(): void {
    if (this.#spare?.isIdle) this.#spare.close();
  }

  close(): void {
    this.#closed = true;
    this.#main?.close();
    this.#spare?.close();
  }

  async #findMain(spec: HookSpec | undefined, limits: Limits): Promise<Lease | Failure> {
    const found = await this.#find(spec, limits);
    if (!(found instanceof Lease)) return found;
    // Guards that failed over together must end up on one replica.
    if (this.#closed || this.#main?.isOpen) found.close();
    else this.#main = found;
    return this.#main ?? found;
  }

  #find(spec: HookSpec | undefined, limits: Limits): Promise<Lease | Failure> {
    return findReplica(this.service, { ...limits, ...this.opening, releases: () => this.#releasesFor(spec) });
  }

  #releasesFor(spec: HookSpec | undefined): ServiceManifest[] {
    const { manifest } = this;
    const { current = manifest } = this.service;
    if (current.release === manifest.release) return [manifest];
    if (manifest.specs.every((own) => own.kind === 'observer' || this.#offers(current, own)))
      return [current, manifest];
    return spec && this.#offers(current, spec) ? [manifest, current] : [manifest];
  }

  /** Whether a release has the hook that binds this invocation. */
  #offers(other: ServiceManifest, spec: HookSpec): boolean {
    if (other.digest === this.manifest.digest) return true;
    const onEvent = ({ specs }: ServiceManifest) => specs.filter(({ event }) => event === spec.event);
    const offered = onEvent(other);
    if (isPositional(spec) && offered.length !== onEvent(this.manifest).length) return false;
    return offered.some(
      ({ name, kind, history }) => name === spec.name && kind === spec.kind && history === spec.history,
    );
  }
}

type Limits = Omit<Search, keyof Opening | 'releases'>;
