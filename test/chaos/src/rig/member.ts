import { type ChildProcess, spawn } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Command } from '../programs/instruments.js';
import { until } from '../until.js';
import type { Proxy } from './proxy.js';

const HOOKBUS = fileURLToPath(new URL('../../../../services/cli/bin/hookbus.js', import.meta.url));

export type Role = 'agent' | 'policy' | 'ledger' | 'audit';

export interface Launch {
  readonly name: string;
  readonly role: Role;
  readonly folder: string;
  readonly proxy: Proxy;
  readonly flags: readonly string[];
  readonly version?: string | undefined;
}

/** One `hookbus agent` or `hookbus worker` process. */
export class Member {
  readonly name: string;
  readonly role: Role;
  readonly proxy: Proxy;
  /** An agent's, once it listens. */
  address = '';
  readyAt: number | undefined;
  /** The signal that the run ended it with. */
  endedBy: NodeJS.Signals | undefined;

  readonly #child: ChildProcess;
  readonly #log: string;
  readonly #answers: number[] = [];

  constructor({ name, role, folder, proxy, flags, version }: Launch) {
    this.name = name;
    this.role = role;
    this.proxy = proxy;
    this.#log = join(folder, `${name}.log`);
    const program = fileURLToPath(new URL(`../programs/${role}.js`, import.meta.url));
    const command = role === 'agent' ? ['agent', program, '--port', '0'] : ['worker', program];
    const servers = proxy.ports.map((port) => `127.0.0.1:${port}`).join();
    // Nothing of the shell's may send it to another NATS, model or collector.
    const env = { HOME: folder, NATS_URL: servers, CHAOS_FOLDER: folder, CHAOS_NAME: name, CHAOS_VERSION: version };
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
    if (!this.exited || this.readyAt === undefined || this.endedBy === 'SIGKILL') return false;
    return this.endedBy === undefined || this.#child.exitCode !== 0;
  }

  /** Resolves with false if it gave up instead. */
  async ready(): Promise<boolean> {
    await until(`${this.name} to start`, () => {
      const line = /^.*"msg":"(ready|listening)".*$/m.exec(readFileSync(this.#log, 'utf8'))?.[0];
      if (!line) return this.exited;
      const { time, address = '' } = JSON.parse(line) as { time: string; address?: string };
      this.readyAt = Date.parse(time);
      this.address = address;
      return true;
    });
    return this.readyAt !== undefined;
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
}
