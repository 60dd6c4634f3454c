import type { Decision, RunStep, StepOutcome, ToolUse, Trail, Usage } from 'hookbus';
import { addUsage, type Hook, originOf, type Verdict } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { Fired } from './firing.js';
import { withoutReason, withoutThrown } from './observed-fields.js';

const MAX_HOPS = 500;
const MAX_REASON_LENGTH = 500;
const MAX_NAME_LENGTH = 128;

interface KeptStep extends Omit<RunStep, 'hops'> {
  /** The event's own list, in which a shadow hook's decision is replaced once it is in. */
  readonly decisions: readonly Decision[];
}

/** Gathers an invocation's decisions in the agent, so that an observer needs one event and not all of them. */
export class TrailKeeper {
  readonly #origin = performance.now();
  readonly #totals: Omit<Trail, 'steps'> = {
    startedAt: Date.now(),
    usage: { inputTokens: 0, outputTokens: 0 },
    refusals: 0,
    hookMs: 0,
    omittedSteps: 0,
  };
  readonly #steps: KeptStep[] = [];
  readonly #hops = new WeakMap<Decision, { hook: Hook; startMs: number }>();
  #weight = 0;

  get elapsedMs(): number {
    return performance.now() - this.#origin;
  }

  async timeHop(hook: Hook, run: () => Promise<Verdict>): Promise<Verdict> {
    const startMs = this.elapsedMs;
    const verdict = await run();
    this.#hops.set(verdict.decision, { hook, startMs });
    return verdict;
  }

  add(event: string, ended: Pick<Fired, 'fields' | 'decisions' | 'cancellation'>, startMs = this.elapsedMs): void {
    const { fields, decisions = [], cancellation } = ended;
    const totals = this.#totals;
    if (event === 'BeforeModelCall') totals.modelId = (fields.modelId as string).slice(0, MAX_NAME_LENGTH);
    if (fields.usage) addUsage(totals.usage, fields.usage as Usage);
    if (cancellation) totals.refusals++;
    for (const { shadow, durationMs } of decisions) if (!shadow) totals.hookMs += durationMs;

    const isCall = event === 'AfterModelCall' || event === 'AfterToolCall';
    if (decisions.length === 0 && !isCall) return;
    this.#keep({
      event,
      startMs: rounded(startMs),
      durationMs: rounded(this.elapsedMs - startMs),
      ...toolOf(fields),
      ...(isCall && { work: workOf(fields, startMs) }),
      ...(event === 'AfterModelCall' && { modelId: totals.modelId, usage: fields.usage as Usage | undefined }),
      decisions,
    });
  }

  read(withReasons: boolean): Trail {
    const steps = this.#steps.map(({ decisions, ...step }) => ({
      ...step,
      hops: decisions.map((decision) => {
        const { hook, startMs = step.startMs } = this.#hops.get(decision) ?? {};
        const shown = withReasons ? withoutThrown(decision) : withoutReason(decision);
        return {
          ...shown,
          ...(shown.reason && { reason: shown.reason.slice(0, MAX_REASON_LENGTH) }),
          ...(hook && originOf(hook.spec)),
          startMs: rounded(startMs),
          durationMs: rounded(decision.durationMs),
        };
      }),
    }));
    return { ...this.#totals, hookMs: rounded(this.#totals.hookMs), steps };
  }

  #keep(step: KeptStep): void {
    this.#steps.push(step);
    this.#weight += weightOf(step);
    while (this.#weight > MAX_HOPS) {
      // A refusal is what people come looking for, so it outlasts a redaction, which outlasts a pass.
      const dullest = [
        ['ok', 'skipped'],
        ['ok', 'skipped', 'changed', 'pending'],
      ]
        .map((dull) =>
          this.#steps.findIndex(({ decisions }) => decisions.every(({ outcome }) => dull.includes(outcome))),
        )
        .find((index) => index >= 0);
      const [dropped] = this.#steps.splice(dullest ?? 0, 1);
      this.#weight -= weightOf(dropped as KeptStep);
      this.#totals.omittedSteps++;
    }
  }
}

function weightOf({ decisions }: KeptStep): number {
  return Math.max(decisions.length, 1);
}

/** A model chooses both, so neither has a length to rely on. */
function toolOf(fields: Fields): Pick<RunStep, 'tool' | 'toolUseId'> | undefined {
  const call = fields.toolUse as ToolUse | undefined;
  return call && { tool: call.name.slice(0, MAX_NAME_LENGTH), toolUseId: call.toolUseId.slice(0, MAX_NAME_LENGTH) };
}

function workOf(fields: Fields, endMs: number): RunStep['work'] {
  const { durationMs, outcome } = fields as { durationMs: number; outcome: StepOutcome };
  return { startMs: rounded(Math.max(endMs - durationMs, 0)), durationMs: rounded(durationMs), outcome };
}

function rounded(ms: number): number {
  return Math.round(ms * 100) / 100;
}
