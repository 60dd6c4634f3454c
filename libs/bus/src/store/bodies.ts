import { decodeJson, encodeJson, InvalidValue } from 'hookbus/host';
import type { Body } from 'hookbus/proto/bus';
import { isToken, unguessableToken } from '../wire/subjects.js';
import type { Stream } from './stream.js';

/** Stores values of any size for a stream's records. A large one lies in pieces, on subjects of its own. */
export class Bodies {
  constructor(
    private readonly stream: Stream,
    private readonly prefix: string,
  ) {}

  async write(value: unknown, signal: AbortSignal): Promise<Body> {
    const json = Buffer.from(encodeJson(value));
    const { pieceBytes } = this.stream.connection;
    // Half, to leave room for the rest of the record.
    if (json.length <= pieceBytes / 2) return { json, piecesKey: '', pieces: 0 };

    const body = { json: new Uint8Array(), piecesKey: unguessableToken(), pieces: Math.ceil(json.length / pieceBytes) };
    try {
      for (let index = 0; index < body.pieces; index++) {
        const data = json.subarray(index * pieceBytes, (index + 1) * pieceBytes);
        await this.stream.publish({ subject: this.#subject(body, index), data }, signal);
      }
      return body;
    } catch (error) {
      await this.drop(body).catch(() => {});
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
    return decodeJson(Buffer.concat(parts).toString());
  }

  async drop(body: Body | undefined): Promise<void> {
    if (body?.pieces) await this.stream.purge(this.#subject(body, '*'));
  }

  #subject({ piecesKey }: Body, index: number | '*'): string {
    if (!isToken(piecesKey)) throw new InvalidValue('it has no key for its pieces');
    return `${this.prefix}.piece.${piecesKey}.${index}`;
  }
}
