import { createHash } from 'node:crypto';
import { asLabel } from 'hookbus/internal/contract';
import type { RunFilter } from './filter.js';
import { MAX_ATTRIBUTES, type RunRecord } from './record.js';

/**
 * A record's subject is its index, so that one write stores both. NATS keeps subjects in a tree, in memory, and lists
 * those that fit a pattern without reading a record. Tokens with few values come first, so that every search can
 * leave out most of the tree early on:
 *
 *     4 attributes' names . 1 digit of the session . 1 digit of each attribute . 1 for the time .
 *     the session's next digit . 3 more for the time . session . 4 attributes . agent . invocation . facts
 *
 * A search by session has no span of time to narrow it, and so needs a second digit. Any earlier, that digit would
 * multiply the branches that every other search has to visit.
 *
 * Users' text is only ever there as a digest.
 */

const ANY = '*';
const NONE = '_';
const SLOTS = Array.from({ length: MAX_ATTRIBUTES }, (_, slot) => slot);
const SESSION_AT = 2 * MAX_ATTRIBUTES + 6;

/** The spans that a search can ask for, from about a minute to about three days. Each is a token. */
export const SPANS_MS = [2 ** 16, 2 ** 20, 2 ** 24, 2 ** 28] as const;

/** The span of one of those sizes that holds a time. */
export interface Period {
  readonly level: number;
  readonly at: number;
}

export const SUMS = [
  'refusals',
  'hookMs',
  'inputTokens',
  'outputTokens',
  'cacheReadInputTokens',
  'cacheWriteInputTokens',
] as const;

/** What a subject says of its record. All text in it but the agent and the outcome is a digest. */
export interface Entry {
  readonly subject: string;
  readonly startedAt: number;
  readonly invocation: string;
  readonly session: string;
  readonly agent: string;
  readonly outcome: string;
  readonly model: string | undefined;
  readonly names: readonly string[];
  readonly attributes: readonly string[];
  /** In the order of `SUMS`. */
  readonly sums: readonly number[];
}

export interface IndexFilter extends RunFilter {
  readonly invocationId?: string;
}

/** Of JSON text, which keeps broken surrogate pairs apart where UTF-8 would not. */
export function digest(...texts: string[]): string {
  return createHash('sha256')
    .update(JSON.stringify(texts.map(asLabel)))
    .digest('hex')
    .slice(0, 20);
}

function nameToken(name: string): string {
  return digest(name).slice(0, 8);
}

interface Tokens {
  /** What stands for a token that isn't given. */
  readonly blank: string;
  readonly attributes: readonly (readonly [name: string, value: string] | undefined)[];
  readonly period: Period | undefined;
  readonly sessionId?: string | undefined;
  readonly agent?: string | undefined;
  readonly invocationId?: string | undefined;
  readonly facts?: string;
}

function join(prefix: string, { blank, attributes, period, sessionId, agent, invocationId, facts }: Tokens): string {
  const names = SLOTS.map((slot) => attributes[slot] && nameToken(attributes[slot][0]));
  const values = SLOTS.map((slot) => attributes[slot] && digest(...attributes[slot]));
  const [session, invocation] = [sessionId, invocationId].map((id) => (id === undefined ? undefined : digest(id)));
  const [days, ...finer] = SPANS_MS.map((spanMs, level) => {
    if (!period || level < period.level) return undefined;
    return Math.floor((period.at % (SPANS_MS[level + 1] ?? Infinity)) / spanMs).toString(16);
  }).reverse();
  const digits = [session, ...values].map((token) => token?.[0]);
  const branches = [...names, ...digits, days, session?.[1], ...finer];
  const tokens = [prefix, ...branches, session, ...values, agent, invocation, facts];
  return tokens.map((token) => token ?? blank).join('.');
}

/** The same whenever an invocation's record comes again, which then takes the earlier one's place. */
export function subjectOf(prefix: string, record: RunRecord): string {
  const { startedAt, outcome, modelId, usage, refusals, hookMs, attributes } = record;
  // In microseconds, as a token can't hold a decimal point.
  const sums = { ...usage, refusals, hookMs: hookMs * 1000 };
  const figures = SUMS.map((name) => Math.round(Math.min(sums[name] ?? 0, Number.MAX_SAFE_INTEGER)));
  const facts = [startedAt, outcome, modelId === undefined ? '' : nameToken(modelId), ...figures].join('+');
  const period = { level: 0, at: startedAt };
  return join(prefix, { ...record, blank: NONE, attributes: Object.entries(attributes), period, facts });
}

/** Patterns that between them take in all that fits the filter. An attribute may be in any of the places. */
export function patternsFor(prefix: string, filter: IndexFilter, period?: Period): string[] {
  const [first] = Object.entries(filter.attributes ?? {});
  const places = first ? SLOTS.map((place) => SLOTS.map((slot) => (slot === place ? first : undefined))) : [[]];
  return places.map((attributes) => join(prefix, { ...filter, blank: ANY, attributes, period }));
}

export function readEntry(prefix: string, subject: string): Entry {
  const tokens = subject.slice(prefix.length + 1).split('.');
  const [agent = '', invocation = '', facts = ''] = tokens.slice(-3);
  const [startedAt, outcome = '', model, ...figures] = facts.split('+');
  return {
    subject,
    startedAt: Number(startedAt),
    invocation,
    session: tokens[SESSION_AT] ?? '',
    agent,
    outcome,
    model: model || undefined,
    names: tokens.slice(0, MAX_ATTRIBUTES),
    attributes: tokens.slice(SESSION_AT + 1, -3),
    sums: SUMS.map((name, index) => Number(figures[index]) / (name === 'hookMs' ? 1000 : 1)),
  };
}

/** Gives the digest of an entry's value for this attribute. */
export function attributeIn(name: string): (entry: Entry) => string | undefined {
  const token = nameToken(name);
  return ({ names, attributes }) => attributes[names.indexOf(token)];
}

/** With a service, the outcome is that service's, which only the record tells. */
export function testFor(filter: RunFilter): (entry: Entry) => boolean {
  const { since = 0, until = Infinity, agent, sessionId, service } = filter;
  const outcome = service === undefined ? filter.outcome : undefined;
  const session = sessionId === undefined ? undefined : digest(sessionId);
  const attributes = Object.entries(filter.attributes ?? {}).map((pair) => digest(...pair));
  return (entry) =>
    entry.startedAt >= since &&
    entry.startedAt < until &&
    (agent === undefined || entry.agent === agent) &&
    (session === undefined || entry.session === session) &&
    (outcome === undefined || entry.outcome === outcome || (outcome === 'refused' && entry.sums[0] !== 0)) &&
    attributes.every((wanted) => entry.attributes.includes(wanted));
}
