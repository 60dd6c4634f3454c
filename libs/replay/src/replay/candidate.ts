import { type Decision, type HookProvider, SetupError } from 'hookbus';
import { Loopback } from 'hookbus/internal/bus/loopback';
import { Chain, type Fired, type Instruments, Step } from 'hookbus/internal/chain';
import { type Hook, matches } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import type { RecordedEvent } from '../recording/format.js';
import type { LiveRun } from './live-run.js';
import { standInsFor } from './stand-ins.js';

const NEVER = new AbortController().signal;

export interface CandidateRun {
  readonly fired: Fired;
  /** Of the candidate's own hooks. */
  readonly decisions: readonly Decision[];
}

/** The hooks on trial, as if they were enforced. Their observers never run: those would write to real audit logs. */
export class Candidate {
  readonly #workers: readonly Loopback[];

  constructor(providers: readonly HookProvider[]) {
    this.#workers = providers.map((provider) => new Loopback(provider));
    if (this.#workers.every(({ specs }) => specs.every(({ kind }) => kind === 'observer'))) {
      throw new SetupError('The candidate has only observers, which decide nothing. Replay a callback or a guard.');
    }
  }

  hooksFor({ type, id, context }: RecordedEvent): Hook[] {
    return this.#workers
      .flatMap((worker) => worker.hooksOn(type))
      .filter(({ spec }) => spec.kind !== 'observer' && matches(spec.agents, [context.agent]))
      .map((hook) => ({
        spec: { ...hook.spec, shadow: false },
        remote: true,
        run: (call, signal) => hook.run({ ...call, id }, signal),
      }));
  }
}

export async function runCandidate(hooks: Hook[], live: LiveRun, toolNames: readonly string[]): Promise<CandidateRun> {
  const { type, stepId, context } = live.event;
  const decisions: Decision[] = [];
  const instruments: Instruments = {
    event: (_name, run) => run(),
    async hop(hook, run) {
      const verdict = await run();
      if (hooks.includes(hook)) decisions.push(verdict.decision);
      return verdict;
    },
  };
  const source = { open: async () => ({ hooks: [...standInsFor(live), ...hooks], close: async () => {} }) };
  const chain = await Chain.open({ sources: [source], context, signal: NEVER, instruments });
  const step = new Step(toolNames, stepId);
  step.notes = (live.start.notes ?? {}) as Fields;
  const fired = await chain.fire(EVENTS_BY_NAME[type], live.start, { step });
  await chain.close();
  return { fired, decisions };
}
