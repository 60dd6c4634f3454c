import type { EventName } from 'hookbus';
import type { Hook } from 'hookbus/internal/contract';
import { matches } from 'hookbus/internal/contract';
import { type Lineup, lineUp } from './order.js';

/** The hooks that bind one invocation, by event and by the names of the tools in question. */
export class Roster {
  readonly #byEvent: Map<EventName, { all: Lineup<Hook>; byTools: Map<string, Lineup<Hook>> | undefined }>;

  constructor(hooks: readonly Hook[], agent: string) {
    const agents = [agent];
    this.#byEvent = new Map();
    for (const [event, all] of lineUp(hooks.filter(({ spec }) => matches(spec.agents, agents)))) {
      const narrows = [...all.callback, ...all.guard, ...all.observer].some(({ spec }) => spec.tools);
      this.#byEvent.set(event, { all, byTools: narrows ? new Map() : undefined });
    }
  }

  /** The hooks that apply, if there are any. Each set of names is matched once, so other tools' hooks cost nothing. */
  on(event: string, toolNames: readonly string[] = []): Lineup<Hook> | undefined {
    const { all, byTools } = this.#byEvent.get(event as EventName) ?? NO_HOOKS;
    if (!all || !byTools) return all;
    const key = JSON.stringify(toolNames);
    let lineup = byTools.get(key);
    if (!lineup) {
      const applying = (hooks: Hook[]) => hooks.filter(({ spec }) => matches(spec.tools, toolNames));
      lineup = { callback: applying(all.callback), guard: applying(all.guard), observer: applying(all.observer) };
      byTools.set(key, lineup);
    }
    return lineup.callback.length + lineup.guard.length + lineup.observer.length > 0 ? lineup : undefined;
  }
}

const NO_HOOKS = { all: undefined, byTools: undefined };
