import type { HookProvider } from 'hookbus';
import type { Agent, AgentOptions } from 'hookbus/agent';
import type { ScriptedModel, ScriptedTurn } from 'hookbus/models';
import type { z } from 'zod';
import type { Expect } from './expect.js';
import type { Probe } from './journal.js';

/** A row of the table. */
export interface Behaviour {
  readonly name: string;
  /** The hooks under test, which the host places where it likes. They share nothing with `check` but the probe. */
  readonly providers: (probe: Probe) => HookProvider[];
  /** Hooks that stay in the agent's process on every host. */
  readonly local?: (probe: Probe) => HookProvider[];
  readonly script: readonly ScriptedTurn[];
  /** More tools, by name, each with a zod schema. They note what `run` gets in `ran`. */
  readonly schemas?: Readonly<Record<string, z.ZodType>>;
  /** The turns of a sub-agent. It is the tool `helper`, and has the same other tools as its parent. */
  readonly helperScript?: readonly ScriptedTurn[];
  /** Limits the behaviour to hosts that send follow-up prompts. */
  readonly followsUp?: true;
  readonly contextWindow?: number;
  readonly options?: Settings;
  /** Limits the behaviour to hosts whose hooks are in other processes. */
  readonly remoteOnly?: true;
  readonly check: (scene: Scene) => Promise<void>;
}

export type Settings = Pick<
  AgentOptions,
  | 'name'
  | 'sessionId'
  | 'systemPrompt'
  | 'messages'
  | 'maxAttempts'
  | 'maxFollowUps'
  | 'conversationManager'
  | 'retryStrategy'
  | 'promptDuringPause'
  | 'pendingWriters'
>;

/** What a behaviour needs of an agent. */
export type Subject = Pick<Agent, 'invoke' | 'stream' | 'resume'> & Readonly<Pick<Agent, 'messages'>>;

export interface Scene extends Probe {
  readonly agent: Subject;
  /** Starts another conversation with the same model, tools and hooks. */
  readonly newAgent: (settings?: Settings) => Subject;
  readonly model: ScriptedModel;
  readonly helperModel: ScriptedModel;
  /** What has been noted, in order. */
  readonly seen: unknown[];
  /** The tool runs, as they started. */
  readonly ran: { name: string; input: unknown }[];
  readonly expect: Expect;
  /** Stops the providers' workers, and leaves their hooks registered. */
  readonly stopWorkers: () => Promise<void>;
}
