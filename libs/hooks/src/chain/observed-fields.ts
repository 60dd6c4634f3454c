import type { Fields } from '../data/value.js';
import type { ErrorInfo } from '../events/results.js';
import type { Decision } from './decision.js';
import type { Firing } from './firing.js';

/** What observers may see of an event whose content is withheld. */
const METADATA = ['outcome', 'error', 'attempt', 'usage', 'modelId', 'contextWindow', 'requestedTool'];

const WITHHELD = 'The message is withheld, as it may quote the conversation.';

/** An event as observers get it: with nothing that a redactor should have covered. */
export function observedFields({ fields, decisions, unredacted, writers }: Firing): Fields {
  const observed: Fields = Object.fromEntries(
    Object.entries(fields).filter(([field]) => !unredacted || METADATA.includes(field)),
  );
  // No hook can edit an error. A tool's is also the text of its result, and a hook's may quote what it was to redact.
  const error = fields.error as ErrorInfo | undefined;
  if (error && (unredacted || writers.result || error.code === 'threw'))
    observed.error = { ...error, message: WITHHELD };
  const withoutQuotes = (decision: Decision) =>
    decision.kind === 'callback' && decision.code === 'threw' ? { ...decision, reason: WITHHELD } : decision;
  observed.decisions = decisions.map(withoutQuotes);
  observed.contentWithheld = unredacted;
  return observed;
}
