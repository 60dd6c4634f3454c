import type { Stream } from 'hookbus/internal/bus/store';
import { unguessableToken } from 'hookbus/internal/bus/wire';
import { decodeJson, InvalidValue } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import { type Attributes, attributesOf, hasAttributes } from './attributes.js';
import { ownerOf } from './ownership.js';
import { SessionError } from './session-error.js';
import { type Entry, prefixOf, type SessionKey, SessionLog } from './session-log.js';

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

export interface SessionPage {
  readonly sessions: SessionSummary[];
  /** How many more conversations of this page can't be read. */
  readonly unreadable: number;
  /** Pass it as `pageToken` for the next page. Missing on the last. */
  readonly nextPageToken: string | undefined;
}

export interface ListOptions {
  readonly agent?: string;
  /** Only the conversations that have all of these. */
  readonly attributes?: Attributes;
  readonly pageSize?: number;
  readonly pageToken?: string;
  /** Leaves out the conversations for which it returns false. */
  readonly filter?: (session: SessionSummary) => boolean;
}

/** Lists conversations page by page. A page's token is its last conversation's two tokens, and the listing's id. */
export class Listings {
  /** The sorted tokens that a listing began with. NATS only gives them all at once, which each page would pay for. */
  readonly #underWay = new LRUCache<string, readonly string[]>({ max: 8, ttl: 60_000, ttlAutopurge: true });

  constructor(private readonly logs: Stream) {}

  async page({
    agent,
    attributes = {},
    pageSize = 100,
    pageToken = '',
    filter = () => true,
  }: ListOptions): Promise<SessionPage> {
    const parts = pageToken.split('.');
    const after = parts.slice(0, 2).join('.');
    const known = this.#underWay.get(`${agent ?? '*'}.${parts[2]}`);
    const all = known ?? (await this.#tokensOf(agent));
    const start = all.findIndex((tokens) => tokens > after);

    const sessions: SessionSummary[] = [];
    let unreadable = 0;
    for await (const { tokens, summary } of summariesOf(this.logs, start < 0 ? [] : all.slice(start))) {
      if (summary === 'unreadable') unreadable++;
      else if (summary && hasAttributes(summary, attributes) && filter(summary)) sessions.push(summary);
      if (sessions.length + unreadable < pageSize || tokens === all.at(-1)) continue;
      const id = known ? parts[2] : unguessableToken();
      if (!known) this.#underWay.set(`${agent ?? '*'}.${id}`, all);
      return { sessions, unreadable, nextPageToken: `${tokens}.${id}` };
    }
    return { sessions, unreadable, nextPageToken: undefined };
  }

  async #tokensOf(agent = '*'): Promise<string[]> {
    const prefix = prefixOf(this.logs.connection);
    const { state } = await this.logs.info(`${prefix}.${agent}.*.log`);
    return Object.keys(state.subjects ?? {})
      .map((subject) => subject.slice(prefix.length + 1, -'.log'.length))
      .sort();
  }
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
    ...(record.attributesJson !== '' && { attributes: attributesOf(record) }),
    createdAt: new Date(record.createdAtMs),
    updatedAt: storedAt,
    messageCount: record.transcriptLength,
    paused,
  };
}
