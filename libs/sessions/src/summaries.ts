import type { Stream } from 'hookbus/internal/bus/store';
import { decodeJson, InvalidValue } from 'hookbus/internal/values';
import { type Attributes, attributesOf } from './attributes.js';
import { ownerOf } from './ownership.js';
import { SessionError } from './session-error.js';
import { type Entry, logSubjectsOf, type SessionKey, SessionLog, tokensIn } from './session-log.js';

const LIST_BATCH = 100;

export interface SessionSummary extends SessionKey {
  /** The identity that made it, if there was one. */
  readonly owner?: string;
  /** Those that its `SessionManager` names, if it has any. */
  readonly attributes?: Attributes;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  /** In the transcript. */
  readonly messageCount: number;
  /** Whether it awaits an answer. */
  readonly paused: boolean;
}

/** The sorted tokens of one agent's conversations, or of all. */
export async function conversationsOf(logs: Stream, agent = '*'): Promise<string[]> {
  const { state } = await logs.info(logSubjectsOf(logs.connection, agent));
  return Object.keys(state.subjects ?? {})
    .map((subject) => tokensIn(logs.connection, subject))
    .sort();
}

export async function* summariesOf(logs: Stream, all: readonly string[]) {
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
    ...(record.attributesJson !== '' && { attributes: attributesOf(record) }),
    createdAt: new Date(record.createdAtMs),
    updatedAt: storedAt,
    messageCount: record.transcriptLength,
    paused,
  };
}
