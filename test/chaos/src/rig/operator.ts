import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { LocalNats } from 'hookbus/testing';
import { PATIENCE_MS, until } from '../until.js';
import type { Cluster } from './cluster.js';
import { environmentFor, HOOKBUS } from './command-line.js';

/** A person at the `hookbus` command. */
export class Operator {
  readonly failedCommands: string[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly folder: string,
  ) {}

  /** Runs a command that has to work at the first try. */
  async run(...args: string[]): Promise<void> {
    await this.#hookbus(args, this.cluster.nodes).catch((error: unknown) => this.failedCommands.push(String(error)));
  }

  /** Repeats a command until it works, as a person would while NATS elects a leader. */
  insist(args: readonly string[], nodes = this.cluster.nodes): Promise<void> {
    return until(`"hookbus ${args.join(' ')}" to work`, () => this.#hookbus(args, nodes));
  }

  #hookbus(args: readonly string[], nodes: readonly LocalNats[]): Promise<unknown> {
    const ports = nodes.map(({ port }) => port);
    const options = { env: environmentFor(this.folder, ports), timeout: PATIENCE_MS };
    return promisify(execFile)(process.execPath, [HOOKBUS, ...args], options);
  }
}
