import { SetupError } from 'hookbus';
import { z } from 'zod';

const KINDS = ['conversations', 'queue', 'aside', 'bucket', 'claims', 'catalog', 'history'] as const;
const MIN_LIMIT_BYTES = 2 ** 16;

export const MiB = 2 ** 20;

export type StreamKind = (typeof KINDS)[number];

/** The most bytes that a stream of each kind may hold. `queue` and `aside` are for each observer. */
export type StoreLimits = { readonly [Kind in StreamKind]?: number | undefined };

export const storeLimitsSchema = z.partialRecord(z.enum(KINDS), z.int().min(MIN_LIMIT_BYTES).optional());

interface Rules {
  /** The limit of a stream that has no `max_bytes`. Unlike that, it reserves nothing. */
  readonly defaultLimit: number;
  /**
   * How many bytes the stream may hold for each byte that it leaves free, so that no stream takes the last of the
   * store. The catalog and the claims have none: they are small, and may use what the others leave.
   */
  readonly bytesPerFreeByte?: number;
  /** For an account that demands `max_bytes`: the part of its unreserved room that a new stream gets, and the most. */
  readonly reservation: { readonly part: number; readonly most: number };
}

export const RULES: Record<StreamKind, Rules> = {
  conversations: {
    defaultLimit: Infinity,
    bytesPerFreeByte: 15,
    reservation: { part: 1 / 2, most: 1024 * 1024 * MiB },
  },
  queue: { defaultLimit: 256 * MiB, bytesPerFreeByte: 1 / 2, reservation: { part: 1 / 16, most: 256 * MiB } },
  aside: { defaultLimit: 64 * MiB, bytesPerFreeByte: 1 / 2, reservation: { part: 1 / 64, most: 64 * MiB } },
  history: { defaultLimit: 512 * MiB, bytesPerFreeByte: 1 / 2, reservation: { part: 1 / 8, most: 512 * MiB } },
  bucket: { defaultLimit: Infinity, bytesPerFreeByte: 1, reservation: { part: 1 / 16, most: 256 * MiB } },
  claims: { defaultLimit: Infinity, reservation: { part: 1 / 32, most: 16 * MiB } },
  catalog: { defaultLimit: Infinity, reservation: { part: 1 / 16, most: 64 * MiB } },
};

/** Reads text such as `conversations=10GiB,queue=500MB`. `source` names it in errors. */
export function readStoreLimits(source: string, text: string): StoreLimits {
  const limits: { [Kind in StreamKind]?: number } = {};
  for (const item of text.split(',')) {
    const refuse = (problem: string) => new SetupError(`${source} has ${JSON.stringify(item.trim())}, ${problem}.`);
    const [name, size = '', ...rest] = item.split('=').map((part) => part.trim());
    const kind = KINDS.find((known) => known === name);
    if (!kind) throw refuse(`which names no stream. Use ${KINDS.join(', ')}, as in queue=512MiB`);
    if (kind in limits) throw refuse(`but names ${kind} twice. Keep one`);
    const bytes = rest.length === 0 ? readSize(size) : Number.NaN;
    if (!Number.isSafeInteger(bytes)) throw refuse(`which is no size. Write it as ${kind}=512MiB or ${kind}=2GB`);
    if (bytes < MIN_LIMIT_BYTES) throw refuse('which is too small. Give it at least 64KiB');
    limits[kind] = bytes;
  }
  return limits;
}

function readSize(text: string): number {
  const [, count, prefix, binary] = /^(\d+(?:\.\d+)?) ?(?:([KMGT])(i)?)?B?$/i.exec(text) ?? [];
  const power = prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0;
  return Math.floor(Number(count) * (binary ? 1024 : 1000) ** power);
}
