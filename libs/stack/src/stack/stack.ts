import { resolve } from 'node:path';
import { type LocalNats, startNats } from 'hookbus/internal/local/nats';
import { Child, type ChildPlan, type Output } from './child.js';

/** Short, because someone is waiting at a terminal. */
const AGENT_DRAIN_MS = 3000;

interface AgentPlan {
  readonly file: string;
  readonly port?: number;
  readonly httpPort?: number;
  readonly allowOrigins?: readonly string[];
  readonly model?: string;
}

export interface StackPlan {
  /** A file that is named twice runs as two replicas. */
  readonly workers: readonly string[];
  readonly agent?: AgentPlan;
  /** More variables for every child. */
  readonly env?: NodeJS.ProcessEnv;
  readonly onOutput: (output: Output) => void;
  /** Hears of a child that was ready, and has ended without being told to. */
  readonly onLoss?: (command: ChildPlan['command'], file: string, reason: string) => void;
}

export interface RunningWorker {
  readonly child: Child;
  readonly services: readonly string[];
  /** The id of the first service's release. */
  readonly release: string;
}

export interface RunningAgent {
  readonly child: Child;
  readonly address: string;
  readonly httpUrl: string | undefined;
}

interface ConsolePlan {
  readonly port?: number;
  readonly by?: string;
  /** Sent with each answer. */
  readonly attributes?: readonly (readonly [key: string, value: string])[];
}

export interface Started {
  readonly nats: LocalNats;
  readonly workers: readonly RunningWorker[];
  readonly agent: RunningAgent | undefined;
}

/** A private NATS, with each worker and the agent as a process of its own. */
export class Stack {
  /** If it rejects, `stop()` is still to be called. */
  readonly started: Promise<Started>;
  readonly #nats = startNats();
  readonly #children: Record<ChildPlan['command'], Set<Child>> = {
    worker: new Set(),
    agent: new Set(),
    console: new Set(),
  };
  #stopping: Promise<void> | undefined;

  constructor(private readonly plan: StackPlan) {
    this.started = this.#start();
  }

  /** The agent goes before the workers, while its hooks can still answer. It may be called during start-up. */
  stop(): Promise<void> {
    this.#stopping ??= (async () => {
      for (const group of [this.#children.console, this.#children.agent, this.#children.worker]) {
        await Promise.all([...group].map((child) => child.stop()));
      }
      await (await this.#nats.catch(() => undefined))?.stop();
    })();
    return this.#stopping;
  }

  /**
   * It refuses to serve the services that are `taken`. Each `save` is a release of its own, which becomes current
   * whatever it loosens. The signal gives up on one that is still loading.
   */
  async startWorker(
    file: string,
    { taken = [], save = 0, signal }: { taken?: readonly string[]; save?: number; signal?: AbortSignal } = {},
  ): Promise<RunningWorker> {
    const flags = [`--release=save-${save}`, '--promote', ...taken.map((service) => `--taken=${service}`)];
    const child = await this.#spawn('worker', file, flags);
    const giveUp = () => void child.stop();
    signal?.addEventListener('abort', giveUp);
    const entry = await child.ready.finally(() => signal?.removeEventListener('abort', giveUp));
    return { child, services: (entry.services ?? [entry.service]) as string[], release: String(entry.release) };
  }

  /** Resolves with nothing if the plan has no agent. One that replaces another takes its ports. */
  async startAgent(required: readonly string[], replaced?: RunningAgent): Promise<RunningAgent | undefined> {
    if (!this.plan.agent) return undefined;
    const { file, model, allowOrigins = [] } = this.plan.agent;
    const port = replaced?.address.split(':').at(-1) ?? this.plan.agent.port;
    const httpPort = replaced?.httpUrl?.split(':').at(-1) ?? this.plan.agent.httpPort;
    const flags = [`--drain-ms=${AGENT_DRAIN_MS}`, ...required.map((service) => `--require=${service}`)];
    if (port !== undefined) flags.push(`--port=${port}`);
    if (httpPort !== undefined) flags.push(`--http-port=${httpPort}`);
    flags.push(...allowOrigins.map((origin) => `--allow-origin=${origin}`));
    if (model !== undefined) flags.push(`--model=${model}`);
    const child = await this.#spawn('agent', file, flags);
    const { address, httpUrl } = await child.ready;
    return { child, address: String(address), httpUrl: httpUrl as string | undefined };
  }

  /** Resolves with the console's address. Its inbox shows the agent's questions. Port 0 takes a free one. */
  async startConsole({ port = 0, by, attributes = [] }: ConsolePlan): Promise<string> {
    const { agent } = await this.started;
    const flags = [`--port=${port}`, ...(agent ? [`--agent=${agent.address}`] : [])];
    if (by !== undefined) flags.push(`--by=${by}`);
    for (const [key, value] of attributes) flags.push(`--attribute=${key}=${value}`);
    const child = await this.#spawn('console', 'console', flags);
    return String((await child.ready).url);
  }

  async #start(): Promise<Started> {
    const nats = await this.#nats;
    const workers = await Promise.all(this.plan.workers.map((file) => this.startWorker(file)));
    return { nats, workers, agent: await this.startAgent(distinctServices(workers)) };
  }

  async #spawn(command: ChildPlan['command'], file: string, flags: readonly string[]): Promise<Child> {
    const env = { ...environmentFor(await this.#nats, command), ...this.plan.env };
    if (this.#stopping) throw new Error('The stack was stopped while it was starting.');
    const child = new Child({ command, file, flags, env, onOutput: this.plan.onOutput });
    this.#children[command].add(child);
    void Promise.allSettled([child.ready, child.ended]).then(async ([{ status }]) => {
      this.#children[command].delete(child);
      if (status === 'fulfilled' && !child.wasStopped) this.plan.onLoss?.(command, file, await child.ended);
    });
    return child;
  }
}

/** Two files with one name would pass for replicas, and each would get some of the other's invocations. */
export function distinctServices(workers: readonly RunningWorker[]): string[] {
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

function environmentFor({ url }: LocalNats, command: ChildPlan['command']): NodeJS.ProcessEnv {
  // Those that are meant for another NATS, and a name and a port that can't fit several processes.
  const isLeftOut = (name: string) =>
    /^(NATS_(CREDS|USER|PASSWORD|TOKEN|CA|CERT|KEY)|OTEL_SERVICE_NAME|HOOKBUS_ROLE|HOOKBUS_HEALTH_PORT)$/.test(name);
  // The agent's login is not the console's, which stays on loopback and has none.
  const isLogin = (name: string) =>
    /^HOOKBUS_(TLS_\w+|TOKENS_FILE|IDENTITY_HEADER|CONSOLE_(HOST|ORIGIN|AGENTS|VIEWERS|OPERATORS|APPROVERS))$/.test(
      name,
    );
  const inherited = Object.entries(process.env).filter(
    ([name]) => !isLeftOut(name) && !(command === 'console' && isLogin(name)),
  );
  // Readiness is read from the log.
  return { ...Object.fromEntries(inherited), NATS_URL: url, HOOKBUS_LOG_LEVEL: 'info' };
}
