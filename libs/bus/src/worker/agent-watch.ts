import { AfterInvocationEvent } from 'hookbus';
import { fireSingleEvent } from 'hookbus/internal/chain';
import type { Hook } from 'hookbus/internal/contract';
import { LeaseCheck } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { tryDecode } from '../wire/envelopes.js';
import { Inbox } from '../wire/inbox.js';
import type { Subjects } from '../wire/subjects.js';
import type { HookRunner } from './hook-runner.js';
import type { Logger } from './log.js';
import type { OpenInvocation } from './open-invocation.js';
import type { Replica } from './replica.js';

const CHECK_INTERVAL_MS = 1000;
/** An agent that is connected but silent may only be blocked, say by a tool that doesn't yield. */
const MISSES_TO_LOST = 30;
/**
 * How many misses it counts when NATS says that the agent is not connected. That makes it wait for five failed checks,
 * so that an agent that is reconnecting isn't taken for dead.
 */
const ABSENCE_MISSES = 6;
/** A lease is one token, which is no longer than this when encoded. */
const MAX_LEASE_BYTES = 132;

const AGENT_LOST = { name: 'AgentLost', message: "The agent's process stopped answering.", code: 'agent_lost' };

interface AgentWatchOptions {
  readonly connection: Connection;
  readonly subjects: Subjects;
  readonly replica: Replica;
  readonly hooks: readonly Hook[];
  readonly runner: HookRunner;
  readonly logger: Logger;
}

/** Asks after invocations that have gone quiet. Those of an agent that has died, it concludes in the agent's place. */
export class AgentWatch {
  readonly #inbox: Inbox;
  readonly #misses = new WeakMap<OpenInvocation, number>();
  readonly #timer = setInterval(() => this.#check(), CHECK_INTERVAL_MS).unref();
  #listening: (() => void)[] = [];

  constructor(private readonly options: AgentWatchOptions) {
    this.#inbox = new Inbox(options.connection, options.subjects);
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #check(): void {
    const { connection, replica } = this.options;
    for (const stopListening of this.#listening.splice(0)) stopListening();
    const quietByAgent = new Map<string, string[]>();
    for (const [lease, invocation] of replica.invocations) {
      // While this worker is cut off, silence says nothing about the agent.
      const quiet = connection.connected && performance.now() - invocation.heardAt > CHECK_INTERVAL_MS;
      const misses = quiet ? (this.#misses.get(invocation) ?? 0) + 1 : 0;
      this.#misses.set(invocation, misses);
      if (misses > MISSES_TO_LOST) {
        void this.#conclude(invocation);
        invocation.uncache();
        replica.release(lease);
      } else if (quiet) {
        const leases = quietByAgent.get(invocation.agent) ?? [];
        quietByAgent.set(invocation.agent, leases);
        leases.push(lease);
      }
    }
    const perMessage = Math.ceil(connection.pieceBytes / MAX_LEASE_BYTES);
    for (const [agent, leases] of quietByAgent) {
      while (leases.length > 0) this.#ask(agent, leases.splice(0, perMessage));
    }
  }

  #ask(agent: string, leases: string[]): void {
    const { subjects, replica } = this.options;
    const onReply = (data: Uint8Array | undefined) => {
      const answer = data && tryDecode(LeaseCheck, data);
      const held = new Set(answer?.leases);
      for (const lease of leases) {
        const invocation = replica.invocations.get(lease);
        if (!invocation) continue;
        if (!data) this.#misses.set(invocation, (this.#misses.get(invocation) ?? 0) + ABSENCE_MISSES - 1);
        else if (held.has(lease)) this.#misses.delete(invocation);
        else if (answer) replica.release(lease);
      }
    };
    this.#listening.push(this.#inbox.send(subjects.agent(agent), LeaseCheck.encode({ leases }).finish(), onReply));
  }

  /** Fires AfterInvocation at this replica's callbacks that the agent has not called, so that they can clean up. */
  async #conclude({ context, openedAt, lastSeen, lastTrace, concluded, shadowed }: OpenInvocation): Promise<void> {
    const { hooks, runner, logger } = this.options;
    logger.warn({ agent: context.agent, invocationId: context.invocationId }, 'An agent was lost');
    const owed = hooks.filter(({ spec }) => spec.kind === 'callback' && !concluded.has(spec.name));
    const served = owed.map((hook): Hook => {
      const spec = { ...hook.spec, shadow: hook.spec.shadow || shadowed.includes(hook.spec.name) };
      const run: Hook['run'] = async (call, halt) => {
        const job = { hook, call: { ...call, shadow: spec.shadow }, trace: lastTrace };
        return (await runner.run({ ...job, deadline: performance.now() + spec.timeoutMs }, halt)) ?? { changes: {} };
      };
      return { spec, remote: false, run };
    });
    const fields = {
      outcome: 'error',
      error: AGENT_LOST,
      durationMs: performance.now() - openedAt,
      followUps: 0,
      ...lastSeen,
    };

    runner.activity.begin();
    await fireSingleEvent(served, { type: AfterInvocationEvent, fields, context, stepId: context.invocationId });
    runner.activity.end();
  }
}
