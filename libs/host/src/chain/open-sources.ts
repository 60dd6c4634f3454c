import type { InvocationContext } from 'hookbus';
import { agentNamesOf, type Hook, type HookSource, type OpenHooks, type Tap } from 'hookbus/internal/contract';
import { limitPendingAccess } from '../approvals/pending-access.js';
import { withoutRestoring } from '../delegation/no-restoring.js';
import { serviceKey } from './pairing.js';
import { Roster } from './roster.js';
import { limitWrites, type WriteLimits } from './write-limits.js';

export interface SourceOptions {
  readonly sources: readonly HookSource[];
  readonly context: InvocationContext;
  /** Cuts Before events short. The others always run to their end. */
  readonly signal: AbortSignal;
  /** The services in other processes that may write `pending`. */
  readonly pendingWriters?: readonly string[];
  readonly limits?: WriteLimits;
}

/** The hooks of one invocation, from all of its sources. */
export class OpenSources {
  readonly roster: Roster;
  readonly taps: readonly Tap[];

  /** Rejects if any source does, since then nobody knows which hooks apply. */
  static async open(options: SourceOptions): Promise<OpenSources> {
    const opened: OpenHooks[] = [];
    try {
      for (const source of options.sources) opened.push(await source.open(options.context, options.signal));
    } catch (error) {
      await closeAll(opened);
      throw error;
    }
    const limited = (hook: Hook) => limitPendingAccess(limitWrites(hook, options.limits), options.pendingWriters);
    const all = opened.flatMap(({ hooks }) => hooks).map(limited);
    return new OpenSources(options, options.context.ancestors ? all.map(withoutRestoring) : all, opened);
  }

  private constructor(
    readonly options: SourceOptions,
    private readonly hooks: readonly Hook[],
    private readonly opened: readonly OpenHooks[],
    /** An earlier opening that some of the hooks still belong to. */
    private readonly earlier?: OpenSources,
  ) {
    this.roster = new Roster(hooks, agentNamesOf(options.context));
    this.taps = opened.flatMap(({ tap }) => tap ?? []);
  }

  /**
   * Opens the sources again for another context, which a worker is told only once. A service that has `started` on the
   * invocation keeps its hooks, since only its replica holds what it has claimed. If this rejects, nothing has changed.
   */
  async reopen(context: InvocationContext, started: readonly Hook[]): Promise<OpenSources> {
    const fresh = await OpenSources.open({ ...this.options, context });
    const staying = new Set(started.map(serviceKey));
    const stays = (hook: Hook) => staying.has(serviceKey(hook));
    const hooks = [...this.hooks.filter(stays).map(withChangedContext), ...fresh.hooks.filter((hook) => !stays(hook))];
    const stillNeeded = started.some(({ remote }) => remote);
    if (!stillNeeded) await this.close();
    return new OpenSources(fresh.options, hooks, fresh.opened, stillNeeded ? this : undefined);
  }

  async close(): Promise<void> {
    await closeAll(this.opened);
    await this.earlier?.close();
  }
}

function withChangedContext(hook: Hook): Hook {
  const { spec, remote } = hook;
  return remote ? { spec, remote, run: (call, halt) => hook.run({ ...call, contextChanged: true }, halt) } : hook;
}

async function closeAll(opened: readonly OpenHooks[]): Promise<void> {
  await Promise.allSettled(opened.map((hooks) => hooks.close()));
}
