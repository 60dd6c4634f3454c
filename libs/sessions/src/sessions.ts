import type { Interrupt, Message } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import type { UnfinishedWrite } from 'hookbus/internal/bus/store';
import { isStoreFull } from 'hookbus/internal/bus/store';
import { type ClaimedSession as LentSession, lendSession, openQuestions } from 'hookbus/internal/contract';
import { checkName, checkSetup } from 'hookbus/internal/setup';
import { InvalidValue } from 'hookbus/internal/values';
import { z } from 'zod';
import { type Attributes, attributesSchema } from './attributes.js';
import { Claim, claimsOf } from './claim.js';
import { ClaimedSession } from './claimed-session.js';
import { type Cached, type CacheLimits, HistoryCache } from './history-cache.js';
import { Listings, type ListOptions, type SessionPage } from './listing.js';
import { checkOwner } from './ownership.js';
import { Retention } from './retention.js';
import { explained, SessionError } from './session-error.js';
import { logsOf, prefixOf, type SessionKey, SessionLog, tokensOf, unfinishedOf } from './session-log.js';
import { agentIn, type SessionSummary, summarize } from './summaries.js';
import { readWhole } from './working-history.js';

export type { SessionKey };

export interface StoredSession extends SessionSummary {
  /** Every message that was ever added, however the working history has been trimmed since. */
  readonly transcript: Message[];
  /** What the next invocation starts from. */
  readonly history: Message[];
  readonly interrupts: Interrupt[];
}

interface SessionsOptions extends CacheLimits {
  /** Has the workers drop their copies of a conversation that is being deleted. It must not reject. */
  readonly tellWorkers?: (key: SessionKey) => Promise<void>;
}

const DELETE_PATIENCE_MS = 10_000;

/** Conversations in JetStream, each named by its agent and its session id. Trouble with the store is a `SessionError`. */
export class Sessions {
  readonly #logs;
  readonly #claims;
  readonly #cache;
  readonly #listings;
  readonly #retention;
  #prepared: Promise<unknown> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly options: SessionsOptions = {},
  ) {
    this.#cache = new HistoryCache(connection, options);
    this.#logs = logsOf(connection);
    this.#claims = claimsOf(connection);
    this.#listings = new Listings(this.#logs);
    this.#retention = new Retention(connection, (agent, keepMs) => this.prune({ agent, keepMs }));
    connection.on('reconnect', () => {
      this.#prepared = undefined;
    });
    unfinishedOf(this.#logs).keepCollecting((write) => this.#isRecorded(write));
  }

  /**
   * Opens a conversation for one invocation. While that holds it, another is refused as `busy`.
   * A new conversation becomes `owner`'s, and anyone else's is refused as `not_owner`.
   */
  async claim(
    { owner, attributes, ...key }: SessionKey & { readonly owner?: string; readonly attributes?: Attributes },
    signal: AbortSignal,
  ): Promise<LentSession> {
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
      const parts = {
        connection: this.connection,
        log: found.log,
        claim,
        sessionId: key.sessionId,
        owner,
        attributes,
        keep,
      };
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

  /** The conversations of one agent or of all, in a fixed but arbitrary order. One that is made after the first page may be missing. */
  async list(options: ListOptions = {}): Promise<SessionPage> {
    if (options.agent !== undefined) checkName('agent name', options.agent);
    checkSetup('The page size', z.int().positive().optional(), options.pageSize);
    checkSetup('The list of attributes', attributesSchema.optional(), options.attributes);
    checkSetup('pausedOnly', z.boolean().optional(), options.pausedOnly);
    return this.#using(() => this.#listings.page(options));
  }

  /** Every page of `list` in one. */
  async listAll(
    options: Omit<ListOptions, 'pageSize' | 'pageToken'> = {},
  ): Promise<Omit<SessionPage, 'nextPageToken'>> {
    const sessions: SessionSummary[] = [];
    let unreadable = 0;
    let pageToken: string | undefined;
    do {
      const page = await this.list({ ...options, pageSize: 1000, pageToken });
      sessions.push(...page.sessions);
      unreadable += page.unreadable;
      pageToken = page.nextPageToken;
    } while (pageToken);
    return { sessions, unreadable };
  }

  /**
   * Deletes an agent's conversations that nothing was added to for `keepMs`, and resolves with their number. One stays
   * while it awaits an answer whose deadline is still to come.
   */
  async prune({ agent, keepMs }: { readonly agent: string; readonly keepMs: number }): Promise<number> {
    checkRetention(agent, keepMs);
    // The server dates the records, so a clock that runs ahead here must not make them look old.
    const { ts } = await this.#using(() => this.#logs.info());
    const cutOff = (ts ? Date.parse(ts) : Date.now()) - keepMs;
    const isOld = ({ updatedAt }: SessionSummary) => updatedAt.getTime() < cutOff;
    const { sessions } = await this.listAll({ agent, filter: isOld });
    let deleted = 0;
    for (const session of sessions) {
      try {
        const questions = session.paused ? (await this.get(session))?.interrupts : undefined;
        if (questions?.some(({ expiresAt }) => expiresAt !== undefined)) continue;
        // It may have gone on since it was listed.
        if (await this.deleteIf(session, isOld)) deleted++;
      } catch (error) {
        if (!(error instanceof SessionError && ['busy', 'corrupt'].includes(error.code))) throw error;
      }
    }
    return deleted;
  }

  /** Like `delete`, but only if the conversation passes the test at a moment when nobody else can write it. */
  deleteIf(key: SessionKey, test: (session: SessionSummary) => boolean): Promise<boolean> {
    return this.#delete(key, async (log) => {
      const last = await log.last();
      return last !== undefined && test(summarize(key.agent, last, await log.isPaused(last)));
    });
  }

  /** Prunes an agent's conversations now, and from time to time until the bus is closed. */
  retain({ agent, keepMs }: { readonly agent: string; readonly keepMs: number }): void {
    if (this.#retention.has(agent, keepMs)) return;
    checkRetention(agent, keepMs);
    this.#retention.start(agent, keepMs);
  }

  /**
   * Returns whether there was such a conversation. One that is in use is refused as `busy`.
   * With `only`, anyone else's is refused as `not_owner`.
   */
  async delete(key: SessionKey, only?: { owner: string | undefined }): Promise<boolean> {
    return this.#delete(key, async (log) => {
      if (!only) return true;
      const last = await log.last().catch((error: unknown) => {
        // Deleting is the way out of a damaged record, but no identity can show that it owns one.
        if (only.owner !== undefined || !(error instanceof InvalidValue)) throw error;
        return undefined;
      });
      checkOwner(last, only.owner);
      return true;
    });
  }

  async #delete(key: SessionKey, mayGo: (log: SessionLog) => Promise<boolean>): Promise<boolean> {
    const tokens = tokensOf(key);
    const log = new SessionLog(this.#logs, tokens);
    return this.#using(async () => {
      if (!(await mayGo(log))) return false;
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
        if (!(await mayGo(log))) return false;
        // First, so that no process goes on from its own copy if the deletion is cut short.
        this.#cache.forgetEverywhere(tokens);
        await this.options.tellWorkers?.(key);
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

function checkRetention(agent: string, keepMs: number): void {
  checkName('agent name', agent);
  checkSetup('keepMs', z.int().min(1000), keepMs);
}
