import { z } from 'zod';

/** What every model behind a network takes. */
export interface RemoteModelOptions {
  readonly modelId: string;
  /** The most tokens in one reply. Without it, the provider's default applies. */
  readonly maxTokens?: number;
  readonly temperature?: number;
  /** In tokens. Hooks read it on BeforeModelCall. */
  readonly contextWindow?: number;
  /** How long to wait for the reply to start, and then for each piece of it. Three minutes by default. */
  readonly idleTimeoutMs?: number;
}

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const remoteOptionsSchema = z.strictObject({
  modelId: z.string().regex(/\S/, 'expected the id of a model'),
  maxTokens: z.int().positive().optional(),
  temperature: z.number().nonnegative().optional(),
  contextWindow: z.int().positive().optional(),
  idleTimeoutMs: z.number().positive().max(MAX_TIMER_MS).optional(),
});

export const passedOnSchema = z.looseObject({}).optional();

/** For a field of the request that hooks judge: no option may stand in for it. */
export const judgedSchema = z.never('it comes from the agent and its hooks').optional();
