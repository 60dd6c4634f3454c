import { BinaryReader, BinaryWriter } from '@bufbuild/protobuf/wire';
import { limitFields, MAX_EVENT_BYTES, MAX_VALUES } from 'hookbus/internal/values';
import { Reply, Request } from 'hookbus/proto/bus';

export type RequestKind = NonNullable<Request['kind']>;
export type ReplyKind = NonNullable<Reply['kind']>;

/** The most that a request or a reply may take up: an event at its limit, with room for `history` and escapes. */
export const MAX_ENVELOPE_BYTES = 3 * MAX_EVENT_BYTES;

const MAX_KEPT_BUFFER_BYTES = 64 * 1024;

/** A new writer grows its buffer several times for each message, so one is kept unless it has grown large. */
let spareWriter: BinaryWriter | undefined;

function encode<T>(type: { encode(message: T, writer: BinaryWriter): BinaryWriter }, message: T): Uint8Array {
  const writer = spareWriter ?? new BinaryWriter();
  spareWriter = undefined;
  const bytes = type.encode(message, writer).finish();
  if (bytes.length <= MAX_KEPT_BUFFER_BYTES) spareWriter = writer;
  return bytes;
}

export function encodeRequest(lease: string, kind: RequestKind): Uint8Array {
  return encode(Request, { lease, kind });
}

export function encodeReply(kind: ReplyKind): Uint8Array {
  return encode(Reply, { kind });
}

export function decodeReply(bytes: Uint8Array): ReplyKind | undefined {
  return tryDecode(Reply, bytes)?.kind;
}

/** Nothing, if the bytes are not such a message, or hold far more fields than any sender writes. */
export function tryDecode<T>(type: { decode(input: BinaryReader | Uint8Array): T }, bytes: Uint8Array): T | undefined {
  try {
    return type.decode(bytes.length > MAX_VALUES ? limitFields(new BinaryReader(bytes)) : bytes);
  } catch {
    return undefined;
  }
}
