import { type Hook, matches } from 'hookbus/internal/contract';
import { type Lineup, lineUp } from './order.js';

export const NO_HOOKS: Lineup<Hook> = { callback: [], guard: [], observer: [] };

/** The hooks that bind one invocation, by event and by the names of the tools in question. */
export class Roster {
  readonly #byEvent = new Map<string, { all: Lineup<Hook>; byTools: Map<string, Lineup<Hook>> | undefined }>();

  constructor(hooks: readonly Hook[], agents: readonly string[]) {
    for (const [event, all] of lineUp(hooks.filter(({ spec }) => matches(spec.agents, agents)))) {
      const narrows = [...all.callback, ...all.guard, ...all.observer].some(({ spec }) => spec.tools);
      this.#byEvent.set(event, { all, byTools: narrows ? new Map() : undefined });
    }
  }

  /** Whether a callback on this event, for any tool, can write `conversationState`. */
  writesState(event: string): boolean {
    return this.#byEvent.get(event)?.all.callback.some(({ spec }) => spec.history) ?? false;
  }

  /** The hooks that apply, or `NO_HOOKS`. Each set of names is matched once, so other tools' hooks cost nothing. */
  on(event: string, toolNames: readonly string[] = []): Lineup<Hook> {
    const onEvent = this.#byEvent.get(event);
    if (!onEvent?.byTools) return onEvent?.all ?? NO_HOOKS;
    const { all, byTools } = onEvent;
    const key = JSON.stringify(toolNames);
    let lineup = byTools.get(key);
    if (!lineup) {
      const applying = (hooks: Hook[]) => hooks.filter(({ spec }) => matches(spec.tools, toolNames));
      lineup = { callback: applying(all.callback), guard: applying(all.guard), observer: applying(all.observer) };
      byTools.set(key, lineup);
    }
    return lineup.callback.length + lineup.guard.length + lineup.observer.length > 0 ? lineup : NO_HOOKS;
  }
}
