import { decodeJson, encodeJson, InvalidValue, MAX_STORED_VALUES } from 'hookbus/internal/values';
import type { Body } from 'hookbus/proto/bus';
import { isToken, unguessableToken } from '../wire/subjects.js';
import { isConflict, isStoreFull } from './refusals.js';
import type { Stream } from './stream.js';
import { pieceSubject, STEP_MS, type UnfinishedWrites } from './unfinished-writes.js';

const NOTE_PATIENCE_MS = 1000;

/** Stores values of any size for a stream's records. A large one lies in pieces, on subjects of its own. */
export class Bodies {
  constructor(
    private readonly stream: Stream,
    private readonly prefix: string,
    private readonly unfinished: UnfinishedWrites,
  ) {}

  /** Makes a body of the value, and has `writeRecord` store the record that holds it. */
  async store<T>(value: unknown, signal: AbortSignal, writeRecord: (body: Body) => Promise<T>): Promise<T> {
    const json = Buffer.from(encodeJson(value));
    const { pieceBytes } = this.stream.connection;
    // Half, to leave room for the rest of the record.
    if (json.length <= pieceBytes / 2) return writeRecord({ json, piecesKey: '', pieces: 0 });

    const body = { json: new Uint8Array(), piecesKey: unguessableToken(), pieces: Math.ceil(json.length / pieceBytes) };
    const inTime = steps();
    const removeNote = await inTime(() => this.unfinished.note({ prefix: this.prefix, key: body.piecesKey }, signal));
    let hasAllPieces = false;
    try {
      for (let index = 0; index < body.pieces; index++) {
        const data = json.subarray(index * pieceBytes, (index + 1) * pieceBytes);
        await inTime(() => this.stream.publish({ subject: this.#subject(body, index), data }, signal));
      }
      hasAllPieces = true;
      const result = await inTime(() => writeRecord(body));
      void removeNote();
      return result;
    } catch (error) {
      // After any other error a piece or the record may be stored after all. Then the note has it settled later.
      const wasRefused = isConflict(error) || isStoreFull(error);
      if (wasRefused || !hasAllPieces) {
        const erased = this.stream.erase(this.#subject(body, '*'));
        await erased.then(wasRefused ? removeNote : undefined).catch(() => {});
      }
      throw error;
    }
  }

  /** Throws `InvalidValue` for a body that no retry would make readable. */
  async read(body: Body | undefined): Promise<unknown> {
    if (!body) throw new InvalidValue('it has no body');
    const parts = [body.json];
    for (let index = 0; index < body.pieces; index++) {
      const piece = await this.stream.last(this.#subject(body, index));
      if (!piece) throw new InvalidValue('one of its pieces is missing');
      parts.push(piece.data);
    }
    return decodeJson(Buffer.concat(parts).toString(), undefined, MAX_STORED_VALUES);
  }

  /** Frees a body once `removeRecord` has removed its record, which lies at `sequence`. */
  async drop(body: Body | undefined, sequence: number, removeRecord: () => Promise<boolean>): Promise<void> {
    if (!body?.pieces) {
      await removeRecord();
      return;
    }
    const write = { prefix: this.prefix, key: body.piecesKey, from: sequence };
    // A stream that is too full for the note needs its room back all the more.
    const removeNote = await this.unfinished.note(write, AbortSignal.timeout(NOTE_PATIENCE_MS)).catch(() => undefined);
    if (!(await removeRecord())) return;
    await this.stream.purge(this.#subject(body, '*'));
    await removeNote?.();
  }

  #subject({ piecesKey: key }: Body, index: number | '*'): string {
    if (!isToken(key)) throw new InvalidValue('it has no key for its pieces');
    return pieceSubject({ prefix: this.prefix, key }, index);
  }
}

/** Fails a write that stood still for so long that another process may have collected its pieces. */
function steps(): <T>(step: () => Promise<T>) => Promise<T> {
  let lastStart = performance.now();
  return async (step) => {
    const deadline = lastStart + STEP_MS;
    const check = () => {
      if (performance.now() > deadline) throw new Error(`a large write stood still for over ${STEP_MS / 1000} s`);
    };
    check();
    lastStart = performance.now();
    const result = await step();
    check();
    return result;
  };
}
