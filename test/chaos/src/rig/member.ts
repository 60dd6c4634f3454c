import { type ChildProcess, spawn } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Command } from '../programs/instruments.js';
import type { Release } from '../release.js';
import { until } from '../until.js';
import { environmentFor, HOOKBUS } from './command-line.js';
import type { Proxy } from './proxy.js';

export type Role = 'agent' | 'policy' | 'ledger' | 'masker' | 'audit' | 'spare';

export interface Launch {
  readonly name: string;
  readonly role: Role;
  readonly folder: string;
  readonly proxy: Proxy;
  readonly flags: readonly string[];
  /** A policy's. */
  readonly release: Release | undefined;
  /** Whether it is there for one fault only, and so doesn't count among the replicas. */
  readonly isExtra: boolean;
}

/** One `hookbus agent` or `hookbus worker` process. */
export class Member {
  readonly name: string;
  readonly role: Role;
  readonly proxy: Proxy;
  readonly isExtra: boolean;
  /** An agent's, once it listens. */
  address = '';
  startedAt: number | undefined;
  /** The signal that the run ended it with. */
  endedBy: NodeJS.Signals | undefined;

  readonly #child: ChildProcess;
  readonly #log: string;
  readonly #answers: number[] = [];

  constructor({ name, role, folder, proxy, flags, release, isExtra }: Launch) {
    this.name = name;
    this.role = role;
    this.proxy = proxy;
    this.isExtra = isExtra;
    this.#log = join(folder, `${name}.log`);
    const program = fileURLToPath(new URL(`../programs/${role}.js`, import.meta.url));
    const command = role === 'agent' ? ['agent', program, '--port', '0'] : ['worker', program];
    if (release) command.push('--release', release.name);
    const env = {
      ...environmentFor(folder, proxy.ports),
      CHAOS_FOLDER: folder,
      CHAOS_NAME: name,
      CHAOS_RELEASE: JSON.stringify(release),
    };
    this.#child = spawn(process.execPath, ['--expose-gc', HOOKBUS, ...command, ...flags], {
      env,
      stdio: ['ignore', 'ignore', openSync(this.#log, 'a'), 'ipc'],
    });
    this.#child.on('message', (bytes: number) => this.#answers.push(bytes));
    this.#child.once('exit', () => proxy.close());
  }

  get exited(): boolean {
    return this.#child.exitCode !== null || this.#child.signalCode !== null;
  }

  /** Whether it ended by itself, or badly after a SIGTERM. */
  get crashed(): boolean {
    if (!this.exited || this.startedAt === undefined || this.endedBy === 'SIGKILL') return false;
    return this.endedBy === undefined || this.#child.exitCode !== 0;
  }

  /** Whether a worker has said that its release is current. */
  get hasServed(): boolean {
    return this.#logged('ready') !== undefined;
  }

  get lastLogLine(): string {
    return readFileSync(this.#log, 'utf8').trimEnd().split('\n').at(-1) ?? '';
  }

  /** Waits until it serves or stands by. Resolves with false if it gave up instead. */
  async started(): Promise<boolean> {
    await until(`${this.name} to start`, () => {
      const line = this.#logged('ready|standing by|listening');
      if (!line) return this.exited;
      const { time, address = '' } = JSON.parse(line) as { time: string; address?: string };
      this.startedAt = Date.parse(time);
      this.address = address;
      return true;
    });
    return this.startedAt !== undefined;
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  async end(signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    this.endedBy ??= signal;
    this.signal(signal);
    await until(`${this.name} to exit after ${signal}`, () => this.exited);
  }

  /** Resolves with its memory, in bytes. */
  async tell(command: Command): Promise<number> {
    if (command.do === 'strike' && command.signal === 'SIGKILL') this.endedBy = command.signal;
    this.#child.send(command);
    await until(`${this.name} to ${command.do}`, () => this.#answers.length > 0);
    return this.#answers.shift() as number;
  }

  #logged(messages: string): string | undefined {
    return new RegExp(`^.*"msg":"(${messages})".*$`, 'm').exec(readFileSync(this.#log, 'utf8'))?.[0];
  }
}
