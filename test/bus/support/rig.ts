import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import type { HookProvider } from 'hookbus';
import { type BusOptions, connectBus, connectOperator, serveHooks, type WorkerOptions } from 'hookbus/bus';
import { type LocalNats, type NatsOptions, startNats } from 'hookbus/testing';
import { test as base, vi } from 'vitest';
import { startNode } from '../../support/processes.js';

vi.setConfig({ maxConcurrency: 20 });

const PROGRAMS = {
  agent: new URL('./agent.js', import.meta.url),
  observer: new URL('./observer.js', import.meta.url),
  replica: new URL('./replica.js', import.meta.url),
};

/** One test's own namespace on a real nats-server. It stops everything that it started. */
class Rig {
  namespace = `test-${randomBytes(4).toString('hex')}`;
  readonly #stops: (() => unknown)[] = [];

  constructor(public nats: LocalNats) {}

  get options() {
    return { servers: this.nats.url, namespace: this.namespace };
  }

  /** For a test that restarts or configures its server. Call it first. */
  async ownServer(options?: NatsOptions) {
    this.nats = this.#until(await startNats(options), (nats) => nats.stop());
    return this.nats;
  }

  async bus(options?: BusOptions) {
    return this.#until(await connectBus({ ...this.options, ...options }), (bus) => bus.close());
  }

  async serve(provider: HookProvider, options?: WorkerOptions) {
    return this.#until(await serveHooks(provider, { ...this.options, drainMs: 0, ...options }), (it) => it.close());
  }

  async operator() {
    return this.#until(await connectOperator(this.options), (operator) => operator.close());
  }

  /** A plain NATS client, to look at the store or to play a faulty peer. */
  async client() {
    const connecting = connect({ servers: this.nats.url, reconnectTimeWait: 50, maxReconnectAttempts: -1 });
    const nats = this.#until(await connecting, (client) => client.close());
    const manager = await jetstreamManager(nats, { checkAPI: false });
    return { nats, js: manager.jetstream(), streams: manager.streams };
  }

  /** Runs one of the programs in this folder, and waits until it is ready. */
  async spawn(program: keyof typeof PROGRAMS) {
    const file = fileURLToPath(PROGRAMS[program]);
    const child = this.#until(startNode([file, JSON.stringify(this.options)]), (started) => started.stop());
    await child.waitFor(/ready/);
    return child;
  }

  subject(service: string, rest: string) {
    return `hookbus.${this.namespace}.svc.${service}.${rest}`;
  }

  async stop() {
    for (const stop of this.#stops.reverse()) await stop();
  }

  #until<T>(started: T, stop: (started: T) => unknown): T {
    this.#stops.push(() => stop(started));
    return started;
  }
}

/** The tests of a file share a server, and can run at the same time. */
export const test = base
  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
  .extend('nats', { scope: 'file' }, async ({}, { onCleanup }) => {
    const nats = await startNats();
    onCleanup(nats.stop);
    return nats;
  })
  .extend('rig', ({ nats }, { onCleanup }) => {
    const rig = new Rig(nats);
    onCleanup(() => rig.stop());
    return rig;
  });
