import type { ALL_EVENTS, ObservedEvent } from 'hookbus';
import { toPlainJson } from 'hookbus/internal/values';

export type AuditedEvent = ObservedEvent<(typeof ALL_EVENTS)[number]>;

interface Disclosure {
  readonly attributes: true | readonly string[];
  readonly content: boolean;
  readonly reasons: boolean;
}

const CONTENT_FIELDS = [
  'message',
  'messages',
  'systemPrompt',
  'toolSpecs',
  'stopResponse',
  'toolUse',
  'result',
  'error',
  'cancel',
  'endTurn',
  'resume',
  'notes',
  'invocationState',
];

/** Names what it logs, so that a field that an event gains later isn't logged by accident. */
export function toLine(event: AuditedEvent, disclosure: Disclosure): string {
  const { attributes, ...context } = event.context;
  const result = event.type === 'AfterInvocation' ? event.result : undefined;
  const call = 'toolUse' in event ? event.toolUse : undefined;
  const error = 'error' in event ? event.error : undefined;
  return toJsonLine({
    version: 1,
    time: new Date(event.timestamp ?? Date.now()).toISOString(),
    ...pick(event, ['type', 'id', 'stepId', 'sequence', 'traceId']),
    ...context,
    attributes: disclosure.attributes === true ? attributes : pick(attributes, disclosure.attributes),
    ...pick(event, ['outcome', 'attempt', 'modelId', 'usage', 'requestedTool', 'contentWithheld']),
    ...pick(result ?? {}, ['stopReason', 'cancelledBy', 'usage']),
    tool: call?.name,
    toolUseId: call?.toolUseId,
    error: error && { name: error.name, code: error.code },
    // A reason may quote the conversation.
    decisions: event.decisions?.map((decision) =>
      disclosure.content || disclosure.reasons ? decision : { ...decision, reason: undefined },
    ),
    content: disclosure.content ? pick(event, CONTENT_FIELDS) : undefined,
  });
}

function pick(source: object, keys: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(
    keys.filter((key) => Object.hasOwn(source, key)).map((key) => [key, Reflect.get(source, key)]),
  );
}

function toJsonLine(record: object): string {
  // JSON leaves these as they are, but some readers break lines at them, and terminals obey them.
  return toPlainJson(record).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
