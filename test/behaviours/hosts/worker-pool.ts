import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { connectBus } from 'hookbus/bus';
import { type LocalNats, startNats } from 'hookbus/testing';
import type { Probe } from '../../../libs/testing/src/conformance/journal.js';
import { openChannel } from './channel.js';
import type { PoolMethods, WorkerMethods } from './worker-process.js';

const PROCESSES = 2;
const LAUNCHER = fileURLToPath(new URL('launch-worker.js', import.meta.url));

/** A nats-server and long-lived worker processes, as starting them anew for each test would be too slow. */
export class WorkerPool {
  readonly #children: ChildProcess[] = [];
  readonly #probes = new Map<string, Probe>();
  #workers: ReturnType<typeof openChannel<WorkerMethods>>[] = [];
  #nats: LocalNats | undefined;

  /** `module` exports `providersFor(key, probe)`. */
  constructor(private readonly module: URL) {}

  async start(): Promise<void> {
    this.#nats = await startNats();
    this.#workers = await Promise.all(Array.from({ length: PROCESSES }, (_, index) => this.#launch(index)));
  }

  /** Deals the providers for `key` out among the processes, in a namespace of their own. */
  async deploy(key: unknown, probe: Probe) {
    const namespace = `test-${this.#probes.size}`;
    this.#probes.set(namespace, probe);
    const bus = await connectBus({ servers: this.#nats?.url, namespace });
    await Promise.all(this.#workers.map((call) => call('serve', namespace, key)));
    const stopWorkers = async () => {
      await Promise.all(this.#workers.map((call) => call('close', namespace)));
    };
    return { bus, stopWorkers, close: () => bus.close().then(stopWorkers) };
  }

  async stop(): Promise<void> {
    await Promise.all(this.#children.filter((child) => child.kill('SIGKILL')).map((child) => once(child, 'exit')));
    await this.#nats?.stop();
  }

  #launch(index: number) {
    const settings = { module: this.module.href, servers: this.#nats?.url, index, processes: PROCESSES };
    // Unlike JSON, the advanced format keeps bytes and -0.
    const child = fork(LAUNCHER, [JSON.stringify(settings)], {
      serialization: 'advanced',
      execArgv: ['--no-warnings'],
    });
    this.#children.push(child);
    return new Promise<ReturnType<typeof openChannel<WorkerMethods>>>((resolve, reject) => {
      const call = openChannel<WorkerMethods>(child, {
        ready: () => resolve(call),
        note: (namespace, value) => this.#probes.get(namespace)?.note(value),
        until: (namespace, cue) => this.#probes.get(namespace)?.until(cue),
      } satisfies PoolMethods);
      child.on('exit', () => reject(new Error('A worker process ended before it was ready. Is the project built?')));
    });
  }
}
