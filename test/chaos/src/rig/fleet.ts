import { Stall } from '../until.js';
import type { Cluster } from './cluster.js';
import { Member, type Role } from './member.js';
import { Proxy } from './proxy.js';

const REPLICAS: Record<Role, number> = { policy: 3, ledger: 2, audit: 2, agent: 2 };
const REQUIRE_ALL = ['--require', 'policy,ledger,audit'];
const MAX_STARTS = 5;

export interface Variant {
  readonly flags?: readonly string[];
  readonly version?: string;
}

/** The agents and workers. */
export class Fleet {
  /** Every process that was ever started. */
  readonly members: Member[] = [];
  #stopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly folder: string,
  ) {}

  running(role: Role): Member[] {
    return this.members.filter((member) => member.role === role && member.readyAt && !member.exited);
  }

  /** Starts whatever is missing. */
  async replenish(roles = Object.keys(REPLICAS) as Role[]): Promise<void> {
    const missing = roles.flatMap((role) => Array<Role>(REPLICAS[role] - this.running(role).length).fill(role));
    await Promise.all(missing.map((role) => this.start(role)));
  }

  /** Like a supervisor, it starts a process again that gave up because NATS wasn't ready. */
  async start(role: Role, { flags = role === 'agent' ? REQUIRE_ALL : [], version }: Variant = {}): Promise<Member> {
    for (let starts = 0; starts < MAX_STARTS && !this.#stopped; starts++) {
      const proxy = await Proxy.start(this.cluster.nodes.map(({ port }) => port));
      const name = `${role}-${this.members.length}`;
      const member = new Member({ name, role, folder: this.folder, proxy, flags, version });
      this.members.push(member);
      if (await member.ready()) return member;
    }
    throw new Stall(`No ${role} would start, in ${MAX_STARTS} tries.`);
  }

  /** Replaces the replicas one by one, starting each new one before it stops an old one. */
  async roll(role: Role, variant?: Variant): Promise<void> {
    for (const old of this.running(role)) {
      await this.start(role, variant);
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
}
