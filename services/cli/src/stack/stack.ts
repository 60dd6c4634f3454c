import { resolve } from 'node:path';
import { type LocalNats, startNats } from 'hookbus/testing';
import { Child, type ChildPlan, type Output } from './child.js';

/** Short, because someone is waiting at a terminal. */
const AGENT_DRAIN_MS = 3000;

export interface StackPlan {
  /** A file that is named twice runs as two replicas. */
  readonly workers: readonly string[];
  readonly agent?: { readonly file: string; readonly port?: number; readonly model?: string };
  readonly onOutput: (output: Output) => void;
}

export interface Started {
  readonly nats: LocalNats;
  readonly workers: readonly { readonly child: Child; readonly services: readonly string[] }[];
  readonly agent: { readonly child: Child; readonly address: string } | undefined;
}

/** A private NATS, with each worker and the agent as a process of its own. */
export class Stack {
  /** If it rejects, `stop()` is still to be called. */
  readonly started: Promise<Started>;
  readonly #nats = startNats();
  readonly #children: Record<ChildPlan['command'], Child[]> = { worker: [], agent: [] };
  #stopping: Promise<void> | undefined;

  constructor(private readonly plan: StackPlan) {
    this.started = this.#start();
  }

  /** The agent goes first, while its hooks can still answer. It may be called during start-up. */
  stop(): Promise<void> {
    this.#stopping ??= (async () => {
      for (const group of [this.#children.agent, this.#children.worker]) {
        await Promise.all(group.map((child) => child.stop()));
      }
      await (await this.#nats.catch(() => undefined))?.stop();
    })();
    return this.#stopping;
  }

  async #start(): Promise<Started> {
    const nats = await this.#nats;
    const workers = await Promise.all(
      this.plan.workers.map(async (file) => {
        const child = this.#spawn(nats, 'worker', file, []);
        const { service, services = [service] } = await child.ready;
        return { child, services: services as string[] };
      }),
    );
    const services = distinctServices(workers);
    if (!this.plan.agent) return { nats, workers, agent: undefined };

    const { file, port, model } = this.plan.agent;
    const flags = [`--drain-ms=${AGENT_DRAIN_MS}`, ...services.map((service) => `--require=${service}`)];
    if (port !== undefined) flags.push(`--port=${port}`);
    if (model !== undefined) flags.push(`--model=${model}`);
    const child = this.#spawn(nats, 'agent', file, flags);
    return { nats, workers, agent: { child, address: String((await child.ready).address) } };
  }

  #spawn(nats: LocalNats, command: ChildPlan['command'], file: string, flags: readonly string[]): Child {
    if (this.#stopping) throw new Error('The stack was stopped while it was starting.');
    const child = new Child({ command, file, flags, env: environmentFor(nats), onOutput: this.plan.onOutput });
    this.#children[command].push(child);
    return child;
  }
}

/** Two files with one name would pass for replicas, and each would get some of the other's invocations. */
function distinctServices(workers: Started['workers']): string[] {
  const fileOf = new Map<string, string>();
  for (const { child, services } of workers) {
    for (const service of services) {
      const other = fileOf.get(service) ?? child.file;
      if (resolve(other) !== resolve(child.file)) {
        throw new Error(
          `${other} and ${child.file} both define the service "${service}". Give each provider its own name.`,
        );
      }
      fileOf.set(service, child.file);
    }
  }
  return [...fileOf.keys()];
}

function environmentFor({ url }: LocalNats): NodeJS.ProcessEnv {
  // Those that are meant for another NATS, and a name and a port that can't fit several processes.
  const isLeftOut = (name: string) =>
    /^(NATS_(CREDS|USER|PASSWORD|TOKEN|CA|CERT|KEY)|OTEL_SERVICE_NAME|HOOKBUS_HEALTH_PORT)$/.test(name);
  const inherited = Object.entries(process.env).filter(([name]) => !isLeftOut(name));
  // Readiness is read from the log.
  return { ...Object.fromEntries(inherited), NATS_URL: url, HOOKBUS_LOG_LEVEL: 'info' };
}
