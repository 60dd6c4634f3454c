import {
  AfterModelCallEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  type ErrorInfo,
  type HookProvider,
  type HookRegistry,
  type Message,
  readOptions,
} from 'hookbus';
import { builtIn } from 'hookbus/internal/contract';
import { traceRepair } from 'hookbus/telemetry';
import { z } from 'zod';
import { applyCuts, type Cuts } from './history-cuts.js';
import { nextRepair } from './repairs.js';
import { isPrompt } from './split-history.js';

const optionsSchema = z.strictObject({
  /** Counts the first attempt too. Keep it within the agent's own `maxAttempts`. */
  maxAttempts: z.int().positive().default(10),
});

/** In `invocationState` the repairs on trial, in `conversationState` those that worked, and in `notes` the model that they are for. */
const KEY = 'history-repair';
/** In `invocationState`, when hooks have made several messages of the prompt. */
const PROMPT_LENGTH = 'history-repair:prompt-length';

interface Trial {
  readonly tried: readonly string[];
  readonly cuts: Cuts;
}

interface Remembered {
  readonly modelId: string;
  readonly cuts: Cuts;
}

/**
 * When a provider refuses a request, takes the likely cause out of it and retries. The history itself never changes.
 * It cuts before other callbacks run and only ever removes, so they and the guards see each request as it will be sent.
 */
export class HistoryRepair implements HookProvider {
  readonly name = KEY;
  /** Ahead of the other built-ins before a call. After one it is behind them, and gets only what nobody has handled. */
  readonly priority = -1001;
  readonly holdStream = false;
  readonly #maxAttempts: number;

  constructor(options: z.input<typeof optionsSchema> = {}) {
    this.#maxAttempts = readOptions('HistoryRepair', optionsSchema, options).maxAttempts;
  }

  registerHooks(registry: HookRegistry): void {
    const afterCall = builtIn((event: AfterModelCallEvent) => this.#afterCall(event), {
      isIdle: (event: AfterModelCallEvent) => !isRefusal(event.error) && !event.invocationState[KEY],
    });
    registry.addCallback(BeforeInvocationEvent, measurePrompt, { name: 'measure', priority: 1_000_000 });
    registry.addCallback(BeforeModelCallEvent, cutRequest, { name: 'cut', history: true });
    registry.addCallback(AfterModelCallEvent, afterCall, { name: 'retry', history: true });
  }

  #afterCall(event: AfterModelCallEvent): void {
    const { error, outcome, invocationState } = event;
    const trial = invocationState[KEY] as Trial | undefined;
    const note = event.notes[KEY] as Pick<Remembered, 'modelId'> | undefined;
    if (outcome === 'ok' && trial && event.context.ancestors) {
      // A sub-agent's `conversationState` is its parent's, and holds the repairs of another history.
      invocationState[KEY] = { tried: [], cuts: trial.cuts };
    } else if (outcome === 'ok' && trial && note) {
      // Or each later call would first be refused again, and would break the provider's cached prefix.
      event.conversationState = { ...event.conversationState, [KEY]: { modelId: note.modelId, cuts: trial.cuts } };
      invocationState[KEY] = undefined;
    }
    if (!isRefusal(error) || event.stopResponse || event.retry || event.attempt >= this.#maxAttempts) return;

    const soFar = trial ?? { tried: [], cuts: note ? (event.conversationState[KEY] as Remembered).cuts : {} };
    const repair = nextRepair(error, { messages: event.history, turnStart: turnStartOf(event.history, event) }, soFar);
    if (!repair) return;
    invocationState[KEY] = { tried: [...soFar.tried, repair.name], cuts: repair.cuts };
    traceRepair(repair.name);
    event.retry = true;
  }
}

function isRefusal(error: ErrorInfo | undefined): error is ErrorInfo {
  return error?.code === 'rejected' || error?.code === 'context_overflow';
}

const measurePrompt = builtIn(
  (event: BeforeInvocationEvent): void => {
    if (event.messages.length > 1) event.invocationState[PROMPT_LENGTH] = event.messages.length;
  },
  { isIdle: (event: BeforeInvocationEvent) => event.messages.length <= 1 },
);

const cutRequest = builtIn(
  (event: BeforeModelCallEvent): void => {
    const cuts = cutsFor(event);
    if (!cuts) return;
    event.messages = applyCuts(event.messages, cuts, turnStartOf(event.messages, event));
    event.notes[KEY] = {
      modelId: event.modelId,
      tried: (event.invocationState[KEY] as Trial | undefined)?.tried ?? [],
    };
  },
  { isIdle: (event: BeforeModelCallEvent) => !cutsFor(event) },
);

function cutsFor({ modelId, invocationState, conversationState }: BeforeModelCallEvent): Cuts | undefined {
  const trial = invocationState[KEY] as Trial | undefined;
  const remembered = conversationState[KEY] as Remembered | undefined;
  return trial?.cuts ?? (remembered?.modelId === modelId ? remembered.cuts : undefined);
}

function turnStartOf(messages: readonly Message[], event: Pick<BeforeModelCallEvent, 'invocationState'>): number {
  const promptLength = (event.invocationState[PROMPT_LENGTH] as number | undefined) ?? 1;
  return Math.max(0, messages.findLastIndex(isPrompt) + 1 - promptLength);
}
