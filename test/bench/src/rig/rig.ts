import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LocalNats, startNats } from 'hookbus/testing';
import { sum } from '../measure.js';
import type { AgentHost } from '../processes/agent-host.js';
import type { HookHost } from '../processes/hook-host.js';
import type { ServiceHost } from '../processes/service-host.js';
import type { BusAddress } from '../ways/way.js';
import { type Child, startChild } from './child.js';
import { instruments, type ProfileKind } from './instruments.js';

type Host = AgentHost | HookHost | ServiceHost;

export interface Settings {
  /** Multiplies every count of rounds. */
  readonly scale: number;
  readonly profile?: ProfileKind;
  readonly profileDir: string;
}

/**
 * A real nats-server, and processes by name. Each contender has its own, so that none is timed while it collects
 * another's garbage. A process lives, and stays warm, for as long as one scenario after another asks for it.
 */
export class Rig {
  readonly #children = new Map<string, Promise<Child<Host>>>();
  readonly #inUse = new Set<string>();
  readonly #cleanUps: (() => unknown)[] = [];
  #scenario = '';
  #namespaces = 0;

  static async start(settings: Settings): Promise<Rig> {
    return new Rig(await startNats(), settings);
  }

  private constructor(
    private readonly nats: LocalNats,
    private readonly settings: Settings,
  ) {}

  scaled(count: number): number {
    return Math.ceil(count * this.settings.scale);
  }

  newBus(): BusAddress {
    return { servers: this.nats.url, namespace: `bench-${this.#namespaces++}` };
  }

  agentHost(name: string, env?: NodeJS.ProcessEnv): Promise<Child<AgentHost>> {
    return this.#child(name, 'agent-host', env);
  }

  hookHost(name: string, env?: NodeJS.ProcessEnv): Promise<Child<HookHost>> {
    return this.#child(name, 'hook-host', env);
  }

  serviceHost(): Promise<Child<ServiceHost>> {
    return this.#child('service', 'service-host');
  }

  async scratchFolder(): Promise<string> {
    const folder = await mkdtemp(join(tmpdir(), 'hookbus-bench-'));
    this.afterwards(() => rm(folder, { recursive: true }));
    return folder;
  }

  /** Of this process and all that the scenario uses, but for nats-server. */
  async cpuMs(): Promise<number> {
    return sum(await this.#eachInUse((child) => child.call('cpuMs'))) + instruments.cpuMs();
  }

  /** Has each process leave its bus and stop serving, so that it can be given other work. */
  async closeAll(): Promise<void> {
    await this.#eachInUse((child) => child.call('close'));
  }

  /** Runs when the scenario ends. The last to be added runs first. */
  afterwards(cleanUp: () => unknown): void {
    this.#cleanUps.unshift(cleanUp);
  }

  /** Wraps the part of a scenario that counts, so that a profile leaves out its set-up and warm-up. */
  async measuring<T>(work: () => Promise<T>): Promise<T> {
    const { profile, profileDir } = this.settings;
    if (!profile) return work();
    await mkdir(profileDir, { recursive: true });
    const fileOf = (name: string) => join(profileDir, `${this.#scenario}-${name.replaceAll(/\W+/g, '-')}`);
    await this.#eachInUse((child) => child.call('startProfile', profile));
    await instruments.startProfile(profile);
    const result = await work();
    await instruments.saveProfile(profile, fileOf('main'));
    await this.#eachInUse((child, name) => child.call('saveProfile', profile, fileOf(name)));
    return result;
  }

  async run<T>(name: string, scenario: (rig: Rig) => Promise<T>): Promise<T> {
    this.#scenario = name;
    const result = await scenario(this);
    await this.closeAll();
    for (const cleanUp of this.#cleanUps.splice(0)) await cleanUp();
    await this.#stopUnused();
    this.#inUse.clear();
    return result;
  }

  async stop(): Promise<void> {
    await this.#stopUnused();
    await this.nats.stop();
  }

  #child<C extends Host>(name: string, program: string, env?: NodeJS.ProcessEnv): Promise<Child<C>> {
    this.#inUse.add(name);
    if (!this.#children.has(name)) this.#children.set(name, startChild(program, env));
    return this.#children.get(name) as Promise<Child<C>>;
  }

  #eachInUse<T>(work: (child: Child<Host>, name: string) => Promise<T>): Promise<T[]> {
    const inUse = [...this.#children].filter(([name]) => this.#inUse.has(name));
    return Promise.all(inUse.map(async ([name, child]) => work(await child, name)));
  }

  async #stopUnused(): Promise<void> {
    for (const [name, child] of this.#children) {
      if (this.#inUse.has(name)) continue;
      this.#children.delete(name);
      await (await child).stop();
    }
  }
}
