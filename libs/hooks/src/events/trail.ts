import type { Decision } from './decision.js';
import type { StepOutcome, Usage } from './results.js';

/** The build that a hook on the bus belongs to. */
export interface Origin {
  /** The id of the release that bound the invocation. */
  release?: string;
  /** Set for a version that is on trial beside the live one. */
  candidate?: true;
}

export interface RunHop extends Decision, Origin {
  /** From the start of the invocation, like every `startMs`. */
  startMs: number;
}

/** One event, and what each hook made of it. */
export interface RunStep {
  /** Such as `BeforeToolCall`. */
  event: string;
  startMs: number;
  durationMs: number;
  tool?: string;
  toolUseId?: string;
  /** On AfterModelCall and AfterToolCall: the call itself. */
  work?: { startMs: number; durationMs: number; outcome: StepOutcome };
  modelId?: string;
  usage?: Usage;
  hops: RunHop[];
}

/** What happened in a whole invocation, without its content. The totals count omitted steps too. */
export interface Trail {
  /** In milliseconds since 1970. */
  startedAt: number;
  modelId?: string;
  /** Of its own model calls. A sub-agent has a trail of its own. */
  usage: Usage;
  /** How many events ended in a refusal. */
  refusals: number;
  /** The time of all hooks but shadows, added up. */
  hookMs: number;
  steps: RunStep[];
  /** How many steps a long invocation has lost. Those in which every hook just passed go first. */
  omittedSteps: number;
}
