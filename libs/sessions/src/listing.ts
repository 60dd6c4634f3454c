import type { Stream } from 'hookbus/internal/bus/store';
import { decodeJson, InvalidValue } from 'hookbus/internal/values';
import { ownerOf } from './ownership.js';
import { SessionError } from './session-error.js';
import { type Entry, prefixOf, type SessionKey, SessionLog } from './session-log.js';

const LIST_BATCH = 100;

export interface SessionSummary extends SessionKey {
  /** The identity that made it, if there was one. */
  readonly owner?: string;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  /** In the transcript. */
  readonly messageCount: number;
  /** Whether it awaits an answer. */
  readonly paused: boolean;
}

export interface SessionPage {
  readonly sessions: SessionSummary[];
  /** How many more conversations of this page can't be read. */
  readonly unreadable: number;
  /** Pass it as `pageToken` for the next page. Missing on the last. */
  readonly nextPageToken: string | undefined;
}

export interface ListOptions {
  readonly agent?: string;
  readonly pageSize?: number;
  readonly pageToken?: string;
  /** Leaves out the conversations for which it returns false. */
  readonly filter?: (session: SessionSummary) => boolean;
}

export async function listPage(
  logs: Stream,
  { agent, pageSize = 100, pageToken = '', filter = () => true }: ListOptions,
): Promise<SessionPage> {
  const prefix = prefixOf(logs.connection);
  const { state } = await logs.connection.manager.streams.info(logs.name, {
    subjects_filter: `${prefix}.${agent ?? '*'}.*.log`,
  });
  const remaining = Object.keys(state.subjects ?? {})
    .map((subject) => subject.slice(prefix.length + 1, -'.log'.length))
    .filter((tokens) => tokens > pageToken)
    .sort();
  const sessions: SessionSummary[] = [];
  let unreadable = 0;
  for await (const { tokens, summary } of summariesOf(logs, remaining)) {
    if (summary === 'unreadable') unreadable++;
    else if (summary && filter(summary)) sessions.push(summary);
    const full = sessions.length + unreadable === pageSize;
    if (full && tokens !== remaining.at(-1)) return { sessions, unreadable, nextPageToken: tokens };
  }
  return { sessions, unreadable, nextPageToken: undefined };
}

async function* summariesOf(logs: Stream, all: readonly string[]) {
  for (let start = 0; start < all.length; start += LIST_BATCH) {
    const batch = all.slice(start, start + LIST_BATCH);
    yield* await Promise.all(batch.map(async (tokens) => ({ tokens, summary: await summaryOf(logs, tokens) })));
  }
}

async function summaryOf(logs: Stream, tokens: string): Promise<SessionSummary | 'unreadable' | undefined> {
  try {
    const log = new SessionLog(logs, tokens);
    const last = await log.last();
    return last && summarize(agentIn(tokens), last, await log.isPaused(last));
  } catch (error) {
    if (error instanceof InvalidValue || error instanceof SessionError) return 'unreadable';
    throw error;
  }
}

export function agentIn(tokens: string): string {
  return tokens.slice(0, tokens.indexOf('.'));
}

export function summarize(
  agent: string,
  { record, storedAt }: Entry & { storedAt: Date },
  paused: boolean,
): SessionSummary {
  const owner = ownerOf(record);
  return {
    agent,
    sessionId: String(decodeJson(record.sessionIdJson)),
    ...(owner !== undefined && { owner }),
    createdAt: new Date(record.createdAtMs),
    updatedAt: storedAt,
    messageCount: record.transcriptLength,
    paused,
  };
}
