import type { Relay } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME, hasField, whyNotWritable } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import { inPython, snakeCase } from './names.js';

export interface PythonError {
  readonly name: string;
  readonly message: string;
  /** The innermost first. */
  readonly frames: readonly { readonly file: string; readonly line: number; readonly name: string }[];
}

/** Reading or setting an attribute that Python refused, a question, or a mistake that only Python can see. */
type Act = ['get' | 'set' | 'misuse', string] | ['ask', unknown];

/** What a hook did in Python. */
export interface Report {
  readonly acts: readonly Act[];
  /** A field that is null was removed. */
  readonly writes: Fields;
  readonly thrown?: PythonError;
  readonly returned?: { readonly outline: unknown; readonly isError: boolean };
}

/** Does the same to the draft here, and returns or throws as the hook did. So the rules for every hook apply to it. */
export function reenact(relay: Relay, { acts, writes, thrown, returned }: Report): unknown {
  const { draft } = relay;
  const steps = [
    ...acts.map((act) => () => perform(relay, act)),
    ...Object.entries(writes).map(
      ([field, value]) =>
        () =>
          (draft.event[field] = value ?? undefined),
    ),
  ];
  for (const step of steps) {
    try {
      step();
    } catch {
      // The draft has noted the mistake or the question, and the hook may have caught it and gone on.
    }
  }
  draft.misuse &&= inPython(draft.misuse);
  if (thrown) throw errorFrom(thrown);
  return returned?.isError ? new Error() : returned?.outline;
}

function perform({ spec, draft }: Relay, [verb, subject]: Act): unknown {
  if (verb === 'ask') return (draft.event.interrupt as (request: unknown) => unknown)(subject);
  if (verb === 'misuse') return (draft.misuse ??= subject);

  const type = EVENTS_BY_NAME[spec.event];
  if (hasField(type, subject) && subject !== snakeCase(subject)) {
    return (draft.misuse ??= `${type.name} has no field "${subject}" in Python. Use ${snakeCase(subject)}`);
  }
  const camelCase = subject.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  const field = hasField(type, camelCase) ? camelCase : subject;
  return verb === 'get' ? draft.event[field] : (draft.misuse ??= whyNotWritable(type, spec, field));
}

/** Its stack is Python's, in the form from which a worker's log takes the place. */
function errorFrom({ name, message, frames }: PythonError): Error {
  const error = new Error(message ? `${name}: ${message}` : name);
  const places = frames.map((frame) => `\n    at ${frame.name} (${frame.file}:${frame.line})`);
  return Object.assign(error, { name, stack: error.message + places.join('') });
}
