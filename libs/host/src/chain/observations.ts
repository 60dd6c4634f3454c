import { setTimeout as delay } from 'node:timers/promises';
import { HookError } from 'hookbus';
import type { Failure, Hook, HookCall, Verdict } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { Firing } from './firing.js';
import { observedFields, withoutContent } from './observed-fields.js';
import type { TrailKeeper } from './trail.js';

/** How long the end of an invocation waits for shadow hooks before it reports them as pending. */
const SHADOW_GRACE_MS = 50;

/** Hands the events of one invocation to its observers' queues, in order and off the critical path. */
export class Observations {
  /** The last hand-over to each observer, which the next one waits for. */
  readonly #lanes = new Map<string, Promise<Failure | undefined>>();
  readonly #followUps: Promise<unknown>[] = [];
  /** Each lets an event go on without the decisions of its shadow hooks. */
  readonly #stopWaiting: (() => void)[] = [];
  /** The shadow hooks of every event so far, if a trail has to wait for them. */
  readonly #trailShadows: Promise<void>[] = [];
  #sequence = 0;

  constructor(
    private readonly hop: (hook: Hook, call: HookCall) => Promise<Verdict>,
    private readonly onFailure: (error: HookError) => void,
    private readonly about: { readonly traceId: string | undefined; readonly trail: TrailKeeper | undefined },
  ) {}

  /** Counts an event that has no hooks. */
  pass(): void {
    this.#sequence++;
  }

  add(firing: Firing, observers: readonly Hook[]): void {
    const sequence = ++this.#sequence;
    const { traceId, trail } = this.about;
    if (trail) this.#trailShadows.push(...firing.shadows);
    if (observers.length === 0) return;
    const stamp = { timestamp: Date.now(), sequence, ...(traceId && { traceId }) };
    if (!trail || firing.type.name !== 'AfterInvocation') return this.#send(firing, observers, stamp, firing.shadows);
    this.#send(
      firing,
      observers.filter(({ spec }) => !spec.withTrail),
      stamp,
      firing.shadows,
    );
    this.#send(
      firing,
      observers.filter(({ spec }) => spec.withTrail),
      stamp,
      this.#trailShadows,
      trail,
    );
  }

  #send(
    firing: Firing,
    observers: readonly Hook[],
    stamp: Fields,
    awaited: readonly Promise<void>[],
    trail?: TrailKeeper,
  ): void {
    const send = (ready?: Promise<unknown>) => {
      for (const observer of observers) {
        const { content, withRefused, withReasons = false } = observer.spec;
        const fields = Promise.resolve(ready).then(() => {
          const observed = observedFields(firing, withRefused);
          const shown = content ? observed : withoutContent(observed, withReasons);
          return { ...shown, ...stamp, ...(trail && { trail: trail.read(content || withReasons) }) };
        });
        this.#handOver(observer, firing, fields);
      }
    };
    if (awaited.length === 0) return send();

    const shadows = Promise.all(awaited);
    const ready = Promise.race([shadows, new Promise<void>((resolve) => this.#stopWaiting.push(resolve))]);
    send(ready);
    this.#followUps.push(ready.then((decided) => (decided ? undefined : shadows.then(() => send()))));
  }

  /** Resolves once every event so far is stored. One that a slow shadow hook holds up is sent again later. */
  async flush(): Promise<void> {
    if (this.#lanes.size === 0) return;
    const stored = Promise.all(this.#lanes.values());
    if (this.#stopWaiting.length > 0) await Promise.race([stored, delay(SHADOW_GRACE_MS)]);
    for (const stopWaiting of this.#stopWaiting) stopWaiting();
    await stored;
  }

  /** Resolves once the events that are sent again are stored too. */
  async settled(): Promise<void> {
    await Promise.all(this.#followUps);
    await Promise.all(this.#lanes.values());
  }

  #handOver(observer: Hook, firing: Firing, fields: Promise<Fields>): void {
    const { spec } = observer;
    const lane = `${observer.remote}/${spec.service}/${spec.name}`;
    const previous = this.#lanes.get(lane);
    const handOver = async () => {
      const call = firing.callFor(spec, await fields);
      const queuedAt = performance.now();
      const earlier = await previous;
      // Its time includes the wait in line, or an outage would cost one timeout for every event.
      const expired = earlier && performance.now() - queuedAt >= spec.timeoutMs;
      const hook = expired ? { ...observer, run: async () => ({ failure: earlier }) } : observer;
      const { failure } = await this.hop(hook, call);
      if (failure && spec.onFailure === 'abort' && !spec.shadow) {
        this.onFailure(new HookError({ service: spec.service, hook: spec.name, event: spec.event }, failure));
      }
      return failure;
    };
    this.#lanes.set(lane, handOver());
  }
}
