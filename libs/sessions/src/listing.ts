import type { Stream } from 'hookbus/internal/bus/store';
import { unguessableToken } from 'hookbus/internal/bus/wire';
import { LRUCache } from 'lru-cache';
import { type Attributes, hasAttributes } from './attributes.js';
import { PauseFinder } from './pause-finder.js';
import { conversationsOf, type SessionSummary, summariesOf } from './summaries.js';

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
  /** Only those that await an answer. Asked again, it reads just those and the ones that were written meanwhile. */
  readonly pausedOnly?: boolean;
  readonly pageSize?: number;
  readonly pageToken?: string;
  /** Leaves out the conversations for which it returns false. */
  readonly filter?: (session: SessionSummary) => boolean;
}

/** Lists conversations page by page. A page's token is its last conversation's two tokens, and the listing's id. */
export class Listings {
  /** The sorted tokens that a listing began with. NATS only gives them all at once, which each page would pay for. */
  readonly #underWay = new LRUCache<string, readonly string[]>({ max: 8, ttl: 60_000, ttlAutopurge: true });
  readonly #pauses: PauseFinder;

  constructor(private readonly logs: Stream) {
    this.#pauses = new PauseFinder(logs);
  }

  async page({
    agent,
    attributes = {},
    pausedOnly = false,
    pageSize = 100,
    pageToken = '',
    filter = () => true,
  }: ListOptions): Promise<SessionPage> {
    const parts = pageToken.split('.');
    const after = parts.slice(0, 2).join('.');
    const scope = `${agent ?? '*'}.${pausedOnly}`;
    const known = this.#underWay.get(`${scope}.${parts[2]}`);
    const all = known ?? (await (pausedOnly ? this.#pauses.find(agent) : conversationsOf(this.logs, agent)));
    const fits = (summary: SessionSummary) =>
      (summary.paused || !pausedOnly) && hasAttributes(summary, attributes) && filter(summary);
    const start = all.findIndex((tokens) => tokens > after);

    const sessions: SessionSummary[] = [];
    let unreadable = 0;
    for await (const { tokens, summary } of summariesOf(this.logs, start < 0 ? [] : all.slice(start))) {
      if (summary === 'unreadable') unreadable++;
      else if (summary && fits(summary)) sessions.push(summary);
      if (sessions.length + unreadable < pageSize || tokens === all.at(-1)) continue;
      const id = known ? parts[2] : unguessableToken();
      if (!known) this.#underWay.set(`${scope}.${id}`, all);
      return { sessions, unreadable, nextPageToken: `${tokens}.${id}` };
    }
    return { sessions, unreadable, nextPageToken: undefined };
  }
}
