import {
  type Fields,
  fromPlainJson,
  InvalidValue,
  isPlainObject,
  TooManyValues,
  toPlainJson,
} from 'hookbus/internal/values';
import type { Endpoint } from './endpoint.js';

/** Any event. What may be written to it is checked as for any other hook. */
export interface RelayedEvent {
  readonly signal: AbortSignal;
  readonly interrupt?: (request: unknown) => unknown;
  readonly answeredBy?: (name: string) => unknown;
}

/** Posts an event to an observer, whose reply says nothing but its status. */
export async function notify(endpoint: Endpoint, event: RelayedEvent): Promise<void> {
  await endpoint.post(toPlainJson({ ...event }), event.signal);
}

/** Posts an event to a callback or a guard, and writes the fields of its reply to the event. */
export async function relay(endpoint: Endpoint, event: RelayedEvent): Promise<void> {
  const answers = new Map<unknown, unknown>();
  const answeredBy = new Map<unknown, unknown>();
  for (;;) {
    const answered = answers.size > 0 && {
      answers: Object.fromEntries(answers),
      answeredBy: Object.fromEntries(answeredBy),
    };
    const body = { ...event, ...answered };
    const { interrupt, ...changes } = readReply(await endpoint.post(toPlainJson(body), event.signal));
    if (interrupt === undefined || interrupt === null) {
      for (const [field, value] of Object.entries(changes)) Reflect.set(event, field, value ?? undefined);
      return;
    }
    if (Object.keys(changes).length > 0) throw new Error("the endpoint's reply has other fields beside interrupt");
    // This ends the hook, unless a person has answered. Then the endpoint is asked again, with the answer.
    const answer = event.interrupt?.(interrupt);
    const { name } = interrupt as Fields;
    if (answers.has(name)) throw new Error('the endpoint asked a question again, though "answers" held its answer');
    answers.set(name, answer);
    answeredBy.set(name, event.answeredBy?.(name as string));
  }
}

function readReply(text: string | undefined): Fields {
  const reply = text === undefined ? {} : parseReply(text);
  if (isPlainObject(reply)) return reply;
  throw new Error("the endpoint's reply is not a JSON object. Send {} to change nothing");
}

function parseReply(text: string): unknown {
  try {
    return fromPlainJson(text);
  } catch (cause) {
    if (!(cause instanceof InvalidValue) || cause instanceof TooManyValues) throw cause;
    throw new Error(`the endpoint's reply can't be read: ${cause.message}`, { cause });
  }
}
