import type { Interrupt, Message } from 'hookbus';
import { checkName, checkSetup, decodeJson, InvalidValue } from 'hookbus/host';
import { z } from 'zod';
import type { Connection } from '../connection.js';
import { isStoreFull } from '../store/stream.js';
import { Claim, claimsOf } from './claim.js';
import { ClaimedSession } from './claimed-session.js';
import { explained, SessionError } from './session-error.js';
import { type Entry, logsOf, prefixOf, type SessionKey, SessionLog, tokensOf } from './session-log.js';
import { readContents } from './working-history.js';

export type { SessionKey };

export interface SessionSummary extends SessionKey {
  readonly createdAt: Date;
  readonly updatedAt: Date;
  /** In the transcript. */
  readonly messageCount: number;
  /** Whether it awaits an answer. */
  readonly paused: boolean;
}

export interface StoredSession extends SessionSummary {
  /** Every message that was ever added, however the working history has been trimmed since. */
  readonly transcript: Message[];
  /** What the next invocation starts from. */
  readonly history: Message[];
  readonly interrupts: Interrupt[];
}

export interface SessionPage {
  readonly sessions: SessionSummary[];
  /** How many more conversations of this page can't be read. */
  readonly unreadable: number;
  /** Pass it as `pageToken` for the next page. Missing on the last. */
  readonly nextPageToken: string | undefined;
}

const DELETE_PATIENCE_MS = 10_000;

/** Conversations in JetStream, each named by its agent and its session id. Trouble with the store is a `SessionError`. */
export class Sessions {
  readonly #logs;
  readonly #claims;
  #prepared: Promise<unknown> | undefined;

  constructor(private readonly connection: Connection) {
    this.#logs = logsOf(connection);
    this.#claims = claimsOf(connection);
    connection.on('reconnect', () => {
      this.#prepared = undefined;
    });
  }

  /** Opens a conversation for one invocation. While that holds it, another is refused as `busy`. */
  async claim(key: SessionKey, signal: AbortSignal): Promise<ClaimedSession> {
    const tokens = tokensOf(key);
    return this.#using(async () => {
      const claim = await Claim.take(this.#claims, tokens, signal);
      const log = new SessionLog(this.#logs, tokens);
      const session = new ClaimedSession({ connection: this.connection, log, claim, sessionId: key.sessionId });
      try {
        await session.load(signal);
        return session;
      } catch (error) {
        await claim.release();
        throw error;
      }
    });
  }

  async get(key: SessionKey): Promise<StoredSession | undefined> {
    const log = new SessionLog(this.#logs, tokensOf(key));
    return this.#using(async () => {
      const last = await log.last();
      if (!last) return undefined;
      const contents = await readContents(log, 1, last);
      return {
        ...summarize(key.agent, last),
        transcript: contents.transcript(),
        history: contents.history.map(({ message }) => message),
        interrupts: contents.pending?.interrupts ?? [],
      };
    });
  }

  /** The conversations of one agent or of all, in a fixed but arbitrary order. */
  async list({
    agent,
    pageSize = 100,
    pageToken = '',
  }: {
    agent?: string;
    pageSize?: number;
    pageToken?: string;
  } = {}): Promise<SessionPage> {
    if (agent !== undefined) checkName('agent name', agent);
    checkSetup('The page size', z.int().positive(), pageSize);
    const prefix = prefixOf(this.connection);
    return this.#using(async () => {
      const { state } = await this.connection.manager.streams.info(this.#logs.name, {
        subjects_filter: `${prefix}.${agent ?? '*'}.*.log`,
      });
      const remaining = Object.keys(state.subjects ?? {})
        .map((subject) => subject.slice(prefix.length + 1, -'.log'.length))
        .filter((tokens) => tokens > pageToken)
        .sort();
      const page = remaining.slice(0, pageSize);
      const summaries = await Promise.all(page.map((tokens) => this.#summaryOf(tokens)));
      return {
        sessions: summaries.filter((summary) => typeof summary === 'object'),
        unreadable: summaries.filter((summary) => summary === 'unreadable').length,
        nextPageToken: remaining.length > page.length ? page.at(-1) : undefined,
      };
    });
  }

  /** Returns whether there was such a conversation. One that is in use is refused as `busy`. */
  async delete(key: SessionKey): Promise<boolean> {
    const tokens = tokensOf(key);
    return this.#using(async () => {
      const claim = await Claim.take(this.#claims, tokens, AbortSignal.timeout(DELETE_PATIENCE_MS)).catch(
        async (error: unknown) => {
          // Deleting is the way out of a full store, which has no room for a claim either.
          if (!isStoreFull(error)) throw error;
          await Claim.checkFree(this.#claims, tokens);
          return undefined;
        },
      );
      try {
        return await new SessionLog(this.#logs, tokens).delete();
      } finally {
        await claim?.release();
      }
    });
  }

  async #summaryOf(tokens: string): Promise<SessionSummary | 'unreadable' | undefined> {
    try {
      const last = await new SessionLog(this.#logs, tokens).last();
      return last && summarize(tokens.split('.')[0] as string, last);
    } catch (error) {
      if (error instanceof InvalidValue || error instanceof SessionError) return 'unreadable';
      throw error;
    }
  }

  /** The streams are made at first use, and looked for again after a fault, in case the store was lost. */
  #using<T>(work: () => Promise<T>): Promise<T> {
    return explained(this.connection, async () => {
      try {
        this.#prepared ??= Promise.all([this.#logs.ensure(), this.#claims.ensure()]);
        await this.#prepared;
        return await work();
      } catch (error) {
        if (!(error instanceof SessionError)) this.#prepared = undefined;
        throw error;
      }
    });
  }
}

function summarize(agent: string, { record, storedAt }: Entry & { storedAt: Date }): SessionSummary {
  return {
    agent,
    sessionId: String(decodeJson(record.sessionIdJson)),
    createdAt: new Date(record.createdAtMs),
    updatedAt: storedAt,
    messageCount: record.transcriptLength,
    paused: record.paused,
  };
}
