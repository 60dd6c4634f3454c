import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { LocalNats } from 'hookbus/testing';
import { CALLER, MANAGER } from '../people.js';
import { FIRST_RELEASE, type Release } from '../release.js';
import { Stall } from '../until.js';
import type { Cluster } from './cluster.js';
import { Member, type Role } from './member.js';
import { Proxy } from './proxy.js';

const REPLICAS: Record<Role, number> = { policy: 3, ledger: 2, masker: 2, audit: 2, agent: 2, spare: 0 };
const AGENT_FLAGS = ['--require', 'policy,ledger,masker,audit', '--approver', MANAGER.identity];
const MAX_STARTS = 5;
const BACK_OFF_MS = 500;

export interface Variant {
  readonly flags?: readonly string[];
  /** Of the policy. The default is the first. */
  readonly release?: Release;
  /** The only NATS nodes that it can reach. Such a process is an extra. */
  readonly nodes?: readonly LocalNats[];
}

/** The agents and workers. */
export class Fleet {
  /** Every process that was ever started. */
  readonly members: Member[] = [];
  /** What the agents know people by, by identity. */
  readonly tokens = { [CALLER.identity]: randomUUID(), [MANAGER.identity]: randomUUID() };
  readonly #tokensFile: string;
  #stopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly folder: string,
  ) {
    this.#tokensFile = join(folder, 'tokens.json');
    writeFileSync(this.#tokensFile, JSON.stringify(this.tokens));
  }

  /** The replicas that belong there between faults. */
  running(role: Role): Member[] {
    return this.#alive().filter((member) => member.role === role && !member.isExtra);
  }

  /** Starts whatever is missing. */
  async replenish(roles = Object.keys(REPLICAS) as Role[]): Promise<void> {
    const missing = roles.flatMap((role) => Array<Role>(REPLICAS[role] - this.running(role).length).fill(role));
    await Promise.all(missing.map((role) => this.start(role)));
  }

  /** Stops what a fault started for its own use. */
  async retireExtras(): Promise<void> {
    const extras = this.#alive().filter(({ isExtra }) => isExtra);
    await Promise.all(extras.map((extra) => extra.end('SIGTERM')));
  }

  /** Like a supervisor, it starts a process again that gave up because NATS wasn't ready. */
  async start(role: Role, variant: Variant = {}): Promise<Member> {
    const { nodes = this.cluster.nodes, release = role === 'policy' ? FIRST_RELEASE : undefined } = variant;
    const flags =
      role === 'agent' ? ['--tokens-file', this.#tokensFile, ...(variant.flags ?? AGENT_FLAGS)] : (variant.flags ?? []);
    const isExtra = REPLICAS[role] === 0 || Boolean(variant.nodes) || Boolean(release && release !== FIRST_RELEASE);
    let complaint = '';
    for (let starts = 0; starts < MAX_STARTS && !this.#stopped; starts++) {
      const proxy = await Proxy.start(nodes.map(({ port }) => port));
      const name = `${role}-${this.members.length}`;
      const member = new Member({ name, role, folder: this.folder, proxy, flags, release, isExtra });
      this.members.push(member);
      if (await member.started()) return member;
      complaint = member.lastLogLine;
      await delay(BACK_OFF_MS * 2 ** starts);
    }
    throw new Stall(`No ${role} would start, in ${MAX_STARTS} tries. ${complaint}`);
  }

  /** Replaces the replicas one by one, starting each new one before it stops an old one. */
  async roll(role: Role): Promise<void> {
    for (const old of this.running(role)) {
      await this.start(role);
      await old.end('SIGTERM');
    }
  }

  async kill(role: Role): Promise<void> {
    await Promise.all(this.running(role).map((member) => member.end('SIGKILL')));
  }

  /** The signals are sent before it returns, so an "exit" listener can call it. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.members.filter(({ exited }) => !exited).map((member) => member.end('SIGKILL')));
  }

  #alive(): Member[] {
    return this.members.filter(({ startedAt, exited }) => startedAt && !exited);
  }
}
