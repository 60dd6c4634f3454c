import { randomUUID } from 'node:crypto';
import { type Decision, HookError, type HookProvider, type HookRef, ModelTextEvent, SetupError } from 'hookbus';
import { runTextStream, type SharedState, type TextStreamRun } from 'hookbus/internal/chain';
import { copy } from 'hookbus/internal/values';
import { completeEvent, type EventInput } from './event-input.js';
import { catchingLateWrites } from './late-writes.js';
import { checkFailure, contextFor, readStreamOptions, type StreamOptions } from './options.js';
import { hooksOn } from './workers.js';

/** The engine works these out for each piece. */
const PIECE_FIELDS = ['text', 'final', 'preceding'] as const;

/** What the hooks find when the reply begins. */
export type StreamInput = Omit<EventInput<typeof ModelTextEvent>, (typeof PIECE_FIELDS)[number]>;

export interface StreamResult extends SharedState {
  /** `unmatched`: each hook's `agents` ruled it out, so none ran. */
  readonly outcome: 'passed' | 'unmatched' | 'cancelled' | 'failed';
  /** All that the caller got. After a cancel or a failure, it is what had been let go by then. */
  readonly text: string;
  /** That text, in the pieces in which the caller got it. */
  readonly released: string[];
  /** One for each hook. */
  readonly decisions: Decision[];
  readonly cancelledBy?: HookRef;
  /** Only with `expectFailure`. */
  readonly failure?: HookError;
}

type Providers = HookProvider | readonly HookProvider[];

/** Streams a reply through the hooks on ModelText, as a model that wrote it in these chunks would. It rejects as `fire` does. */
export async function fireStream(
  providers: Providers,
  chunks: readonly string[],
  input: StreamInput = {},
  options: StreamOptions = {},
): Promise<StreamResult> {
  if (!Array.isArray(chunks) || chunks.some((chunk) => typeof chunk !== 'string')) {
    throw new SetupError("fireStream() got no list of strings. Pass the model's chunks, such as ['Hel', 'lo'].");
  }
  const [result] = await streamEach(providers, [chunks], input, options);
  return result as StreamResult;
}

/**
 * Streams a text whole, cut in two at each place, and character by character. It rejects if that changes the outcome, or
 * the text that passes. Of a reply that is stopped, it gives the run in which the caller saw the most.
 */
export async function fireEverySplit(
  providers: Providers,
  text: string,
  input: StreamInput = {},
  options: StreamOptions = {},
): Promise<StreamResult> {
  if (typeof text !== 'string' || text === '') throw new SetupError('fireEverySplit() got no text. Pass a string.');
  const splits = splitsOf(text);
  const results = await streamEach(providers, splits, input, options);
  const whole = results[0] as StreamResult;
  const odd = results.findIndex((result) => describe(result) !== describe(whole));
  if (odd >= 0) {
    const found = `As ${JSON.stringify(splits[odd])} it ${describe(results[odd] as StreamResult)}`;
    throw new Error(`The result depends on how the text is split. Whole, it ${describe(whole)}. ${found}.`);
  }
  return results.reduce((most, result) => (result.text.length > most.text.length ? result : most));
}

function splitsOf(text: string): string[][] {
  // These are UTF-16 units, as a model's chunk can end in the middle of an emoji.
  const units = text.split('');
  const inTwo = units.slice(1).map((_, index) => [text.slice(0, index + 1), text.slice(index + 1)]);
  // The empty chunk lets the hooks see all of the text before they learn that it has ended.
  return [[text], ...inTwo, [...units, '']];
}

function describe({ outcome, text }: StreamResult): string {
  if (outcome === 'failed') return 'fails a hook';
  return outcome === 'cancelled' ? 'is cancelled' : `passes as ${JSON.stringify(text)}`;
}

async function streamEach(
  providers: Providers,
  splits: readonly (readonly string[])[],
  input: StreamInput,
  options: StreamOptions,
): Promise<StreamResult[]> {
  const settings = readStreamOptions(options);
  const fields = completeEvent(ModelTextEvent, input);
  const stray = PIECE_FIELDS.find((field) => field in input);
  if (stray)
    throw new SetupError(`A stream takes no "${stray}", as that follows from its text. Use fire() for one piece.`);

  const context = contextFor(settings);
  const results = await catchingLateWrites(context, async () => {
    const runs: TextStreamRun[] = [];
    for (const chunks of splits) {
      const hooks = hooksOn([providers].flat(), ModelTextEvent);
      runs.push(await runTextStream(hooks, chunks, { fields, context, stepId: settings.stepId ?? randomUUID() }));
    }
    return runs.map(toResult);
  });
  for (const { failure } of results) checkFailure(ModelTextEvent.name, failure, settings.expectFailure);
  return results;
}

function toResult(run: TextStreamRun): StreamResult {
  const { released, decisions, cancellation, state } = run;
  const failure = run.failure ?? firstFailure(decisions);
  return {
    outcome: outcomeOf(run),
    text: released.join(''),
    released: [...released],
    decisions: [...decisions],
    ...copy(state),
    ...(cancellation && { cancelledBy: cancellation.by }),
    ...(failure && { failure }),
  };
}

/** That of a hook which an agent would go on without. */
function firstFailure(decisions: readonly Decision[]): HookError | undefined {
  for (const { service, name: hook, code, reason: detail = 'failed' } of decisions) {
    if (code) return new HookError({ service, hook, event: ModelTextEvent.name }, { code, detail });
  }
  return undefined;
}

function outcomeOf({ failure, cancellation, decisions }: TextStreamRun): StreamResult['outcome'] {
  if (failure) return 'failed';
  if (cancellation) return 'cancelled';
  return decisions.length > 0 ? 'passed' : 'unmatched';
}
