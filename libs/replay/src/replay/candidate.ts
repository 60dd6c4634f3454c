import { type Decision, type HookProvider, SetupError } from 'hookbus';
import { Loopback } from 'hookbus/internal/bus/loopback';
import { type Fired, fireSingleEvent } from 'hookbus/internal/chain';
import { type Hook, matches } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';
import type { RecordedEvent } from '../recording/format.js';
import type { LiveRun } from './live-run.js';
import { otherVerdicts } from './other-verdicts.js';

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
  const event = { type: EVENTS_BY_NAME[type], fields: live.start, context, stepId, toolNames };
  const { fired, hops } = await fireSingleEvent(hooks, { ...event, recorded: otherVerdicts(live) });
  return { fired, decisions: hops.map(({ verdict }) => verdict.decision) };
}
