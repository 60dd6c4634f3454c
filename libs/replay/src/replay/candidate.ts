import { type Decision, type EventName, type HookProvider, SetupError } from 'hookbus';
import { Loopback } from 'hookbus/internal/bus/loopback';
import { type Fired, fireSingleEvent, type SingleEvent } from 'hookbus/internal/chain';
import { agentNamesOf, type Hook, matches } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';
import { type Fields, isSame } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import type { RecordedEvent } from '../recording/format.js';
import type { LiveRun } from './live-run.js';
import { otherVerdicts } from './other-verdicts.js';
import { judgeReplyText, textsOfReply } from './reply-text.js';

export interface CandidateRun {
  readonly fired: Fired;
  /** Of the candidate's own hooks. */
  readonly decisions: readonly Decision[];
}

export interface CandidateHooks {
  readonly onEvent: readonly Hook[];
  /** Those on ModelText, which has no lines of its own. They judge the reply in a line of AfterModelCall. */
  readonly onText: readonly Hook[];
}

/** The hooks on trial, as if they were enforced. Their observers never run: those would write to real audit logs. */
export class Candidate {
  readonly #workers: readonly Loopback[];
  /** A recording has no conversationState, so the candidate gets what it has itself written in that conversation. */
  readonly #states = new LRUCache<string, Fields>({ max: 2000 });

  constructor(providers: readonly HookProvider[]) {
    this.#workers = providers.map((provider) => new Loopback(provider));
    if (this.#workers.every(({ specs }) => specs.every(({ kind }) => kind === 'observer'))) {
      throw new SetupError('The candidate has only observers, which decide nothing. Replay a callback or a guard.');
    }
  }

  hooksFor({ event, stoppedInStream }: LiveRun): CandidateHooks {
    const hadText = stoppedInStream || textsOfReply(event.fields).length > 0;
    return { onEvent: this.#hooksOn(event.type, event), onText: hadText ? this.#hooksOn('ModelText', event) : [] };
  }

  async run(hooks: CandidateHooks, live: LiveRun, toolNames: readonly string[]): Promise<CandidateRun> {
    const { type, stepId, context } = live.event;
    // Sub-agents share the state of the conversation that they work for.
    const { agent, sessionId } = context.ancestors?.[0] ?? context;
    const conversation = JSON.stringify([agent, sessionId]);
    const fields = { ...live.start, conversationState: this.#states.get(conversation) ?? {} };
    const event = { type: EVENTS_BY_NAME[type], fields, context, stepId, toolNames, recorded: otherVerdicts(live) };
    const run = await (hooks.onText.length > 0 ? runOnReply(hooks, event) : runOnEvent(hooks.onEvent, event));
    const left = run.fired.fields.conversationState as Fields;
    if (left !== fields.conversationState) this.#states.set(conversation, left);
    return run;
  }

  #hooksOn(type: EventName, { id, context }: RecordedEvent): Hook[] {
    return this.#workers
      .flatMap((worker) => worker.hooksOn(type))
      .filter(({ spec }) => spec.kind !== 'observer' && matches(spec.agents, agentNamesOf(context)))
      .map((hook) => ({
        spec: { ...hook.spec, shadow: false },
        remote: true,
        run: (call, signal) => hook.run({ ...call, id }, signal),
      }));
  }
}

async function runOnEvent(hooks: readonly Hook[], event: SingleEvent): Promise<CandidateRun> {
  const { fired, hops } = await fireSingleEvent(hooks, event);
  return { fired, decisions: hops.map(({ verdict }) => verdict.decision) };
}

/** The stream hooks come first, and their guards also judge any text that a callback then writes. */
async function runOnReply({ onEvent, onText }: CandidateHooks, event: SingleEvent): Promise<CandidateRun> {
  const streamed = await judgeReplyText(onText, event);
  if (isStopped(streamed)) return streamed;
  const after = await runOnEvent(onEvent, { ...event, fields: streamed.fired.fields });
  const { fields } = after.fired;
  const decisions = [...streamed.decisions, ...after.decisions];
  if (isStopped(after) || isSame(textsOfReply(fields), textsOfReply(streamed.fired.fields)))
    return { ...after, decisions };
  const guards = onText.filter(({ spec }) => spec.kind === 'guard');
  const again = await judgeReplyText(guards, { ...event, fields });
  return { ...again, decisions: [...decisions, ...again.decisions] };
}

function isStopped({ fired }: CandidateRun): boolean {
  return Boolean(fired.failure ?? fired.cancellation);
}
