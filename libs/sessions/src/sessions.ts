import type { Interrupt, Message } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import type { UnfinishedWrite } from 'hookbus/internal/bus/store';
import { isStoreFull } from 'hookbus/internal/bus/store';
import { type ClaimedSession as LentSession, lendSession, openQuestions } from 'hookbus/internal/contract';
import { checkName, checkSetup } from 'hookbus/internal/setup';
import { decodeJson, InvalidValue } from 'hookbus/internal/values';
import { z } from 'zod';
import { Claim, claimsOf } from './claim.js';
import { ClaimedSession } from './claimed-session.js';
import { type Cached, type CacheLimits, HistoryCache } from './history-cache.js';
import { checkOwner, ownerOf } from './ownership.js';
import { explained, SessionError } from './session-error.js';
import { type Entry, logsOf, prefixOf, type SessionKey, SessionLog, tokensOf, unfinishedOf } from './session-log.js';
import { readWhole } from './working-history.js';

export type { SessionKey };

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

interface ListOptions {
  readonly agent?: string;
  readonly pageSize?: number;
  readonly pageToken?: string;
  /** Leaves out the conversations for which it returns false. */
  readonly filter?: (session: SessionSummary) => boolean;
}

const DELETE_PATIENCE_MS = 10_000;
const LIST_BATCH = 100;

/** Conversations in JetStream, each named by its agent and its session id. Trouble with the store is a `SessionError`. */
export class Sessions {
  readonly #logs;
  readonly #claims;
  readonly #cache;
  #prepared: Promise<unknown> | undefined;

  constructor(
    private readonly connection: Connection,
    cacheLimits?: CacheLimits,
  ) {
    this.#cache = new HistoryCache(connection, cacheLimits);
    this.#logs = logsOf(connection);
    this.#claims = claimsOf(connection);
    connection.on('reconnect', () => {
      this.#prepared = undefined;
    });
    unfinishedOf(this.#logs).keepCollecting((write) => this.#isRecorded(write));
  }

  /**
   * Opens a conversation for one invocation. While that holds it, another is refused as `busy`.
   * A new conversation becomes `owner`'s, and anyone else's is refused as `not_owner`.
   */
  async claim({ owner, ...key }: SessionKey & { readonly owner?: string }, signal: AbortSignal): Promise<LentSession> {
    const tokens = tokensOf(key);
    return this.#using(async () => {
      const read = async () => {
        const log = new SessionLog(this.#logs, tokens);
        return { log, last: await log.last() };
      };
      const cached = this.#cache.get(tokens);
      // The check that counts comes under the claim. This one keeps a stranger from making the conversation busy.
      if (owner !== undefined && owner !== cached?.owner) checkOwner((await read()).last, owner);
      const { claim, found } = await Claim.take(this.#claims, tokens, { earlier: cached?.claim, read }, signal);
      const keep = (left: Cached) => this.#cache.set(tokens, left);
      const parts = { connection: this.connection, log: found.log, claim, sessionId: key.sessionId, owner, keep };
      return lendSession(await claim.releaseIfFails(ClaimedSession.open(parts, found.last, cached, signal)));
    });
  }

  /** Reads only the last record. */
  async summary(key: SessionKey): Promise<SessionSummary | undefined> {
    const log = new SessionLog(this.#logs, tokensOf(key));
    return this.#using(async () => {
      const last = await log.last();
      return last && summarize(key.agent, last, await log.isPaused(last));
    });
  }

  /** With `only`, anyone else's conversation is refused as `not_owner`. */
  async get(key: SessionKey, only?: { owner: string | undefined }): Promise<StoredSession | undefined> {
    const log = new SessionLog(this.#logs, tokensOf(key));
    return this.#using(async () => {
      const last = await log.last();
      if (!last) return undefined;
      if (only) checkOwner(last, only.owner);
      const contents = await readWhole(log, last);
      const interrupts = openQuestions(contents.pending);
      return {
        ...summarize(key.agent, last, interrupts.length > 0),
        transcript: contents.transcript,
        history: contents.history.map(({ message }) => message),
        interrupts,
      };
    });
  }

  /** The conversations of one agent or of all, in a fixed but arbitrary order. */
  async list({ agent, pageSize = 100, pageToken = '', filter = () => true }: ListOptions = {}): Promise<SessionPage> {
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
      const sessions: SessionSummary[] = [];
      let unreadable = 0;
      for await (const { tokens, summary } of this.#summariesOf(remaining)) {
        if (summary === 'unreadable') unreadable++;
        else if (summary && filter(summary)) sessions.push(summary);
        const full = sessions.length + unreadable === pageSize;
        if (full && tokens !== remaining.at(-1)) return { sessions, unreadable, nextPageToken: tokens };
      }
      return { sessions, unreadable, nextPageToken: undefined };
    });
  }

  /**
   * Returns whether there was such a conversation. One that is in use is refused as `busy`.
   * With `only`, anyone else's is refused as `not_owner`.
   */
  async delete(key: SessionKey, only?: { owner: string | undefined }): Promise<boolean> {
    const tokens = tokensOf(key);
    const log = new SessionLog(this.#logs, tokens);
    const check = async () => {
      if (!only) return;
      const last = await log.last().catch((error: unknown) => {
        // Deleting is the way out of a damaged record, but no identity can show that it owns one.
        if (only.owner !== undefined || !(error instanceof InvalidValue)) throw error;
        return undefined;
      });
      checkOwner(last, only.owner);
    };
    return this.#using(async () => {
      await check();
      const taken = await Claim.take(
        this.#claims,
        tokens,
        { read: async () => {} },
        AbortSignal.timeout(DELETE_PATIENCE_MS),
      ).catch(async (error: unknown) => {
        // Deleting is the way out of a full store, which has no room for a claim either.
        if (!isStoreFull(error)) throw error;
        await Claim.checkFree(this.#claims, tokens);
        return undefined;
      });
      try {
        // It may have been deleted and made anew since the first look.
        await check();
        // First, so that no process goes on from its own copy if the deletion is cut short.
        this.#cache.forgetEverywhere(tokens);
        return await log.delete();
      } finally {
        await taken?.claim.release();
      }
    });
  }

  /** Whether a record refers to the pieces of a write that was left unfinished. If none does, none ever will. */
  async #isRecorded({ prefix, key, from }: UnfinishedWrite): Promise<boolean> {
    const tokens = prefix.slice(prefixOf(this.connection).length + 1);
    const log = new SessionLog(this.#logs, tokens);
    const last = await log.last();
    if (last && last.sequence < from) {
      // The record may still be on its way. Opening the conversation moves the end of its log, which shuts it out.
      const { agent, sessionId, owner } = summarize(agentIn(tokens), last, false);
      try {
        const session = await this.claim({ agent, sessionId, owner }, AbortSignal.timeout(DELETE_PATIENCE_MS));
        await session.release();
      } catch (error) {
        if (!(error instanceof SessionError && ['store_full', 'corrupt'].includes(error.code))) throw error;
      }
    }
    return (await log.piecesKeysFrom(from)).includes(key);
  }

  async *#summariesOf(all: readonly string[]) {
    for (let start = 0; start < all.length; start += LIST_BATCH) {
      const batch = all.slice(start, start + LIST_BATCH);
      yield* await Promise.all(batch.map(async (tokens) => ({ tokens, summary: await this.#summaryOf(tokens) })));
    }
  }

  async #summaryOf(tokens: string): Promise<SessionSummary | 'unreadable' | undefined> {
    try {
      const log = new SessionLog(this.#logs, tokens);
      const last = await log.last();
      return last && summarize(agentIn(tokens), last, await log.isPaused(last));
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

function agentIn(tokens: string): string {
  return tokens.slice(0, tokens.indexOf('.'));
}

function summarize(agent: string, { record, storedAt }: Entry & { storedAt: Date }, paused: boolean): SessionSummary {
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
