import type { Decision, ErrorInfo, InvocationResult, ToolUse } from 'hookbus';
import { isSet } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { Firing } from './firing.js';

/** What observers may see of an event whose content is withheld. */
const METADATA = [
  'outcome',
  'durationMs',
  'followUps',
  'error',
  'attempt',
  'usage',
  'modelId',
  'contextWindow',
  'requestedTool',
];

/** By event, the content that a refusal keeps out of the conversation. It may be refused for a secret that it holds. */
const REFUSED_FIELD: Readonly<Record<string, string>> = {
  BeforeInvocation: 'messages',
  AfterModelCall: 'stopResponse',
  AfterToolCall: 'result',
};

const WITHHELD = 'The message is withheld, as it may quote the conversation.';

/** An event as observers get it: with nothing that a redactor should have covered, or that a hook has refused. */
export function observedFields(firing: Firing, withRefused = false): Fields {
  const { fields, decisions, unredacted, writers } = firing;
  // A guard that fails lets the content go no further than one that refuses it.
  const stopped = firing.cancellation ?? firing.failure;
  const refused = stopped && !withRefused ? REFUSED_FIELD[firing.type.name] : undefined;
  const withheld = unredacted || refused !== undefined;
  const observed: Fields = Object.fromEntries(
    Object.entries(fields).filter(([field]) => (unredacted ? METADATA.includes(field) : field !== refused)),
  );
  // It may hold keys, and the very values that a hook hides.
  delete observed.conversationState;
  // No hook can edit an error. A tool's is also the text of its result, and a hook's may quote what it was to redact.
  const error = fields.error as ErrorInfo | undefined;
  if (error && (withheld || writers.result || error.code === 'threw')) observed.error = { ...error, message: WITHHELD };
  const mayQuote = ({ kind }: Decision) => kind === 'callback' || refused !== undefined;
  observed.decisions = decisions.map((decision) => (mayQuote(decision) ? withoutThrown(decision) : decision));
  observed.contentWithheld = withheld;
  return observed;
}

/**
 * What happened, for an observer with `content: false`. It names what it keeps, so that a field that an event gains
 * later stays out. A call and an invocation's result keep their shape, with their content left empty.
 */
export function withoutContent(observed: Fields, withReasons = false): Fields {
  const { cancel, error, toolUse, result, decisions } = observed as {
    cancel?: unknown;
    error?: ErrorInfo;
    toolUse?: ToolUse;
    result?: InvocationResult;
    decisions: Decision[];
  };
  const kept: Fields = Object.fromEntries(
    Object.entries(observed).filter(([field]) => METADATA.includes(field) || field === 'contentWithheld'),
  );
  kept.decisions = decisions.map(withReasons ? withoutThrown : withoutReason);
  if (isSet(cancel)) kept.cancel = true;
  if (error) kept.error = { ...error, message: WITHHELD };
  if (toolUse) kept.toolUse = { toolUseId: toolUse.toolUseId, name: toolUse.name, input: {} };
  // A tool's result has no stopReason, and is nothing but content.
  if (result?.stopReason !== undefined) {
    const { stopReason, usage, cancelledBy } = result;
    const empty = { text: '', message: { role: 'assistant', content: [] }, interrupts: [] };
    kept.result = { ...empty, stopReason, usage, ...(cancelledBy && { cancelledBy }) };
  }
  return kept;
}

/** An author chooses what a reason says, but not what an error quotes. */
export function withoutThrown(decision: Decision): Decision {
  return decision.code === 'threw' ? { ...decision, reason: WITHHELD } : decision;
}

/** Text in a guard's evidence may quote the conversation, just as a reason may. */
export function withoutReason({ reason: _reason, evidence, ...decision }: Decision): Decision {
  const figures = Object.entries(evidence ?? {}).filter(([, value]) => typeof value !== 'string');
  return figures.length > 0 ? { ...decision, evidence: Object.fromEntries(figures) } : decision;
}
