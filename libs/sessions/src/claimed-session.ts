import type { Message, Pending } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import { isConflict } from 'hookbus/internal/bus/store';
import { digestOf, primeDigest, toRuns, unguessableToken } from 'hookbus/internal/bus/wire';
import type { CachingSession, ConversationIdentity, SessionChange } from 'hookbus/internal/contract';
import { type Fields, isSame } from 'hookbus/internal/values';
import { type Attributes, attributesToStore } from './attributes.js';
import type { Claim } from './claim.js';
import type { Cached } from './history-cache.js';
import { matchUp } from './match-up.js';
import { checkOwner } from './ownership.js';
import { claimLost, explained } from './session-error.js';
import type { Entry, SessionLog } from './session-log.js';
import { readSnapshot, type Snapshot, type StoredMessage } from './working-history.js';

interface Parts {
  readonly connection: Connection;
  readonly log: SessionLog;
  readonly claim: Claim;
  readonly sessionId: string;
  readonly owner: string | undefined;
  readonly attributes: Attributes | undefined;
  /** Gets the conversation as the invocation leaves it. */
  readonly keep: (cached: Cached) => void;
}

/** A conversation in JetStream that one invocation may write. */
export class ClaimedSession implements CachingSession {
  /** Writes that are on their way, or that failed and so may yet arrive. */
  #unsettledWrites = 0;
  #released = false;

  /** `last` is the log's last entry, if it has any. */
  static async open(parts: Parts, last: Entry | undefined, cached: Cached | undefined, signal: AbortSignal) {
    checkOwner(last, parts.owner);
    // A conversation that an earlier release wrote last has no id, and gets a new one.
    const id = last?.record.conversationId || unguessableToken();
    const known = cached?.identity.id === id ? cached : undefined;
    const snapshot = last && (await readSnapshot(parts.log, last, known?.snapshot));
    const session = new ClaimedSession(
      parts,
      known?.identity ?? { id },
      attributesToStore(last, parts.attributes),
      snapshot,
    );
    if (!snapshot) return session;

    if (snapshot !== known?.snapshot) {
      for (const { message, digest } of snapshot.history) primeDigest(message, digest ?? digestOf(message));
    }
    // Moving the end of the log shuts out an earlier holder whose write is still on its way.
    if (!parts.claim.followsCleanEndAt(snapshot.recordId)) await session.#append(snapshot.history, [], session, signal);
    return session;
  }

  private constructor(
    private readonly parts: Parts,
    readonly identity: ConversationIdentity,
    private readonly attributesJson: string,
    /** Missing for a conversation that is new. */
    private snapshot: Snapshot | undefined,
  ) {}

  get history(): Message[] | undefined {
    return this.snapshot?.history.map(({ message }) => message);
  }

  get pending(): Pending | undefined {
    return this.snapshot?.pending;
  }

  get state(): Fields | undefined {
    return this.snapshot?.state?.value;
  }

  get owner(): string | undefined {
    return this.parts.owner;
  }

  save(change: SessionChange, signal: AbortSignal): Promise<void> {
    return explained(this.parts.connection, async () => {
      const { history: stored = [], nextNumber = 0 } = this.snapshot ?? {};
      const { matched, gained } = matchUp(stored, change, nextNumber);
      const transcript = this.snapshot ? gained : matched;
      const same = matched.length === stored.length && matched.every(({ sequence }) => sequence > 0);
      if (same && transcript.length === 0 && isSame(this.pending, change.pending) && isSame(this.state, change.state))
        return;
      await this.#append(matched, transcript, change, signal);
    });
  }

  release(): Promise<void> {
    const { claim, owner, keep } = this.parts;
    const { snapshot, identity } = this;
    // Without the claim, the conversation may have been deleted meanwhile.
    if (snapshot && claim.held && !this.#released) keep({ snapshot, identity, owner, claim });
    this.#released = true;
    return claim.release(this.#unsettledWrites === 0 ? snapshot?.recordId : undefined);
  }

  async #append(
    history: readonly StoredMessage[],
    transcript: readonly StoredMessage[],
    { pending, state }: Pick<SessionChange, 'pending' | 'state'>,
    signal: AbortSignal,
  ): Promise<void> {
    const { log, claim, sessionId, owner } = this.parts;
    if (!claim.held || this.#released) throw claimLost();
    const previous = this.snapshot;
    const fresh: StoredMessage[] = [];
    let oldest = Infinity;
    for (const stored of history) {
      if (stored.sequence === 0) fresh.push(stored);
      else if (stored.sequence < oldest) oldest = stored.sequence;
    }
    const keptState = isSame(this.state, state) ? previous?.state : undefined;
    const fields = {
      id: unguessableToken(),
      previousId: previous?.recordId ?? '',
      conversationId: this.identity.id,
      sessionIdJson: JSON.stringify(sessionId),
      ownerJson: owner === undefined ? '' : JSON.stringify(owner),
      attributesJson: this.attributesJson,
      createdAtMs: previous?.createdAtMs ?? Date.now(),
      firstNumber: previous?.nextNumber ?? 0,
      transcript: transcript.map(({ number }) => number),
      transcriptLength: (previous?.transcriptLength ?? 0) + transcript.length,
      history: toRuns(history.map(({ number }) => number)),
      historySince: oldest === Infinity ? 0 : oldest,
      stateAt: keptState?.sequence ?? 0,
      paused: pending !== undefined,
    };
    const messages = fresh.map(({ message }) => message);
    const content = { messages, digests: messages.map(digestOf), pending, state: keptState ? undefined : state };

    this.#unsettledWrites++;
    const sequence = await log.append(fields, content, signal).catch((error: unknown) => {
      throw isConflict(error) ? claimLost() : error;
    });
    this.#unsettledWrites--;
    for (const stored of fresh) stored.sequence = sequence;
    this.snapshot = {
      recordId: fields.id,
      sequence,
      createdAtMs: fields.createdAtMs,
      transcriptLength: fields.transcriptLength,
      nextNumber: fields.firstNumber + fresh.length,
      history,
      pending,
      state: keptState ?? (state && { value: state, sequence }),
    };
  }
}
