import { isDeepStrictEqual } from 'node:util';
import type { Message, Pending } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import { isConflict } from 'hookbus/internal/bus/store';
import { toRuns } from 'hookbus/internal/bus/wire';
import { type Fields, isSame } from 'hookbus/internal/values';
import type { Claim } from './claim.js';
import { matchUp } from './match-up.js';
import { checkOwner } from './ownership.js';
import { claimLost, explained } from './session-error.js';
import type { Entry, SessionLog } from './session-log.js';
import { readContents, type StoredMessage, type StoredState } from './working-history.js';

interface Parts {
  readonly connection: Connection;
  readonly log: SessionLog;
  readonly claim: Claim;
  readonly sessionId: string;
  readonly owner: string | undefined;
}

interface Change {
  readonly history: readonly Message[];
  readonly pending?: Pending | undefined;
  readonly state?: Fields | undefined;
  /** The message that the conversation has just gained, before any hook edited the history. */
  readonly added?: Message;
}

/** A conversation that one invocation may write. */
export class ClaimedSession {
  pending: Pending | undefined;

  #history: StoredMessage[] = [];
  #state: StoredState | undefined;
  #last: Entry | undefined;
  #nextNumber = 0;

  constructor(private readonly parts: Parts) {}

  /** Missing for a conversation that is new. */
  get history(): Message[] | undefined {
    return this.#last && this.#history.map(({ message }) => message);
  }

  get state(): Fields | undefined {
    return this.#state?.value;
  }

  get owner(): string | undefined {
    return this.parts.owner;
  }

  async load(signal: AbortSignal): Promise<void> {
    const { log } = this.parts;
    this.#last = await log.last();
    checkOwner(this.#last, this.owner);
    if (!this.#last) return;
    const contents = await readContents(log, this.#last.record.historySince || this.#last.sequence, this.#last);
    this.#history = contents.history;
    this.#nextNumber = contents.nextNumber;
    this.pending = contents.pending;
    this.#state = contents.state;
    // Moving the end of the log shuts out an earlier holder whose write is still on its way.
    await this.#append(this.#history, [], this, signal);
  }

  save({ history, pending, state, added }: Change, signal: AbortSignal): Promise<void> {
    return explained(this.parts.connection, async () => {
      const { matched, gained } = matchUp(this.#history, { history, added }, this.#nextNumber);
      const transcript = this.#last ? gained : matched;
      const same = matched.length === this.#history.length && matched.every(({ sequence }) => sequence > 0);
      if (same && transcript.length === 0 && isDeepStrictEqual(pending, this.pending) && isSame(this.state, state))
        return;
      await this.#append(matched, transcript, { pending, state }, signal);
    });
  }

  release(): Promise<void> {
    return this.parts.claim.release();
  }

  async #append(
    history: StoredMessage[],
    transcript: StoredMessage[],
    { pending, state }: Pick<Change, 'pending' | 'state'>,
    signal: AbortSignal,
  ): Promise<void> {
    const { log, claim, sessionId, owner } = this.parts;
    if (!claim.held) throw claimLost();
    const previous = this.#last?.record;
    const fresh = history.filter(({ sequence }) => sequence === 0);
    const oldest = history.reduce(
      (least, { sequence }) => (sequence > 0 && sequence < least ? sequence : least),
      Infinity,
    );
    const keptState = isSame(this.state, state) ? this.#state : undefined;
    const fields = {
      sessionIdJson: JSON.stringify(sessionId),
      ownerJson: owner === undefined ? '' : JSON.stringify(owner),
      createdAtMs: previous?.createdAtMs ?? Date.now(),
      firstNumber: this.#nextNumber,
      transcript: transcript.map(({ number }) => number),
      transcriptLength: (previous?.transcriptLength ?? 0) + transcript.length,
      history: toRuns(history.map(({ number }) => number)),
      historySince: oldest === Infinity ? 0 : oldest,
      stateAt: keptState?.sequence ?? 0,
      paused: pending !== undefined,
    };
    const content = { messages: fresh.map(({ message }) => message), pending, state: keptState ? undefined : state };
    this.#last = await log.append(fields, content, signal).catch((error: unknown) => {
      throw isConflict(error) ? claimLost() : error;
    });
    for (const stored of fresh) stored.sequence = this.#last.sequence;
    this.#nextNumber += fresh.length;
    this.#history = history;
    this.#state = keptState ?? (state && { value: state, sequence: this.#last.sequence });
    this.pending = pending;
  }
}
