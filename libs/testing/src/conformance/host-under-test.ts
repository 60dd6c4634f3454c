import type { AgentOptions } from 'hookbus/agent';
import type { Behaviour, Subject } from './behaviour.js';
import type { Probe } from './journal.js';

/** What a host may lack. The rows that use such a thing are reported as skipped. */
export interface Features {
  /** `stream()` gives the caller text and tool calls as they come. */
  readonly streaming: boolean;
  /** `resume()` goes on from a pause. */
  readonly resuming: boolean;
  /** The `signal` option stops an invocation. */
  readonly aborting: boolean;
  /** A tool's `parse` is applied before the guards. */
  readonly toolSchemas: boolean;
  /** It sends the prompt that a hook asks for on AfterInvocation, up to `maxFollowUps` times. The default is false. */
  readonly followUps?: boolean;
  /** It gives tools `step.delegate`, so that they can be sub-agents. The default is false. */
  readonly subAgents?: boolean;
  /** It runs the model, and is not just sent tool calls one at a time. The default is true. */
  readonly model?: boolean;
  /** Someone other than the caller can answer a pause. The default is true. */
  readonly approvers?: boolean;
}

/** How the suite drives a host: through the same few calls as an `Agent` of `hookbus/agent`. */
export interface HostUnderTest {
  readonly supports: Features;
  /** Starts a conversation with this model, these tools and these hooks. */
  newAgent(options: AgentOptions): Pick<Subject, 'invoke' | 'messages'> & Partial<Subject>;
  /** By name, the rows that this host can't meet. */
  readonly unmet?: Readonly<Record<string, Shortfall>>;
  /** Serves `providersFor(row, probe)` from workers. Without it, every hook runs in the test's process. */
  readonly deploy?: (row: string, probe: Probe) => Promise<Deployment>;
}

export interface Shortfall {
  readonly reason: string;
  /** Shows what happens instead, in the same scene. */
  readonly check: Behaviour['check'];
}

export interface Deployment {
  readonly bus: AgentOptions['bus'];
  /** Stops the workers, and leaves their hooks registered. */
  stopWorkers(): Promise<void>;
  close(): Promise<void>;
}
