import { z } from 'zod';
import { EVENTS_BY_NAME, type EventName } from '../events/table.js';
import { nameSchema } from '../setup.js';

const MAX_TIMEOUT_MS = 3_600_000;

/** Strict, because a guard whose pattern can never match would be skipped without a word. */
const glob = z
  .string()
  .max(256)
  .regex(
    /^([\w*?-]|\{[\w*?-]+(,[\w*?-]+)+\})+$/,
    'expected one name, in which only "*", "?" and "{a,b}" have a meaning',
  );

const globs = z.array(glob).min(1, 'an empty list would match nothing').readonly();

const settingsSchema = z.strictObject({
  /** Lower runs first, and on After events last. The default is 0. */
  priority: z.number(),
  /** Globs. The hook runs only for calls that have had such a name. */
  tools: globs.optional(),
  /** Globs. The hook runs only for agents with such a name. */
  agents: globs.optional(),
  /** Covers queueing and failover too. The default is 5,000. */
  timeoutMs: z.number().positive().max(MAX_TIMEOUT_MS),
  /** Whether a failure of this hook ends the invocation, which is the default. */
  onFailure: z.enum(['abort', 'continue']),
  /** Runs off the critical path, is recorded, and changes nothing. */
  shadow: z.boolean(),
  /** Also gets `event.history`, the conversation so far, and `event.conversationState`. */
  history: z.boolean(),
  /**
   * On AfterModelCall: keeps model text from the caller until this hook has passed it. On AfterToolCall in Strands:
   * drops what a tool streams before its result. The default is true.
   */
  holdStream: z.boolean(),
  /** On ModelText: whether a piece is whole sentences or lines, which is the default, or whatever has come. */
  split: z.enum(['sentence', 'any']).optional(),
  /** For observers: one event at a time and in order, which is the default, or many at once. */
  ordered: z.boolean(),
  /** For observers: whether they get an event's content, which is the default, or only what happened to it. */
  content: z.boolean(),
  /** For observers: whether they also get a prompt, reply or tool result that a hook refused. By default they don't. */
  withRefused: z.boolean().optional(),
  /** For observers with `content: false`: whether decisions keep their reasons, which may quote the conversation. */
  withReasons: z.boolean().optional(),
  /** For observers: whether AfterInvocation has a `trail`, with the decisions of the whole invocation. */
  withTrail: z.boolean().optional(),
});

export const DEFAULT_SETTINGS = {
  priority: 0,
  timeoutMs: 5000,
  onFailure: 'abort',
  shadow: false,
  history: false,
  holdStream: true,
  ordered: true,
  content: true,
} as const;

export const SETTING_NAMES = Object.keys(settingsSchema.shape) as (keyof HookSettings)[];

export const optionsSchema = settingsSchema.extend({ name: nameSchema }).partial();

export const specSchema = settingsSchema
  .extend({
    service: nameSchema,
    version: z.string().max(128).optional(),
    name: nameSchema,
    kind: z.enum(['callback', 'guard', 'observer']),
    event: z.enum(Object.keys(EVENTS_BY_NAME) as EventName[]),
  })
  .superRefine(({ kind, event, tools, split }, context) => {
    const { writes, aboutTools, phase } = EVENTS_BY_NAME[event];
    if (kind === 'guard' && !writes.cancel) context.addIssue(`${event} has nothing to veto. Use addCallback`);
    if (tools && !aboutTools) context.addIssue(`"tools" applies only to tool events, and ${event} is not one`);
    if (split && phase !== 'stream') context.addIssue(`"split" applies only to ModelText, and not to ${event}`);
    if (kind === 'observer' && phase === 'stream') {
      context.addIssue(`observers don't get ${event}. AfterModelCall has the whole reply, as the hooks left it`);
    }
  });

export type HookSettings = Partial<z.infer<typeof settingsSchema>>;

export interface HookOptions extends HookSettings {
  /** Unique in its service. The default is made from the event and the hook's position. */
  name?: string;
}

/** All that the chain needs to know about a hook, as plain data. */
export type HookSpec = Readonly<z.infer<typeof specSchema>>;
