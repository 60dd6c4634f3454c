import type { Fields } from './value.js';

/** The most that one event may hold, counting text as UTF-8 and leaving `history` aside. */
export const MAX_EVENT_BYTES = 32 * 1024 * 1024;

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_ATTACHMENT = 1600;
/** A shorter list is summed as quickly as it is recognised. */
const LONG_LIST = 32;

/** About how many bytes a value takes up. */
export const sizeOf = measurer((bytes) => bytes.length);

const tokenWeightOf = measurer(() => TOKENS_PER_ATTACHMENT * BYTES_PER_TOKEN);

/** A rough count of the tokens in a model request. No tokenizer fits every model. */
export function estimateTokens(request: { messages: unknown; toolSpecs?: unknown; systemPrompt?: unknown }): number {
  const weight =
    tokenWeightOf(request.messages) + tokenWeightOf(request.toolSpecs) + tokenWeightOf(request.systemPrompt);
  return Math.ceil(weight / BYTES_PER_TOKEN);
}

/** Remembers the weight of each item of a list, so a long conversation is walked only once. */
function measurer(weighBytes: (bytes: Uint8Array) => number): (value: unknown) => number {
  const known = new WeakMap<object, number>();
  /** By its first item, the latest long list. */
  const latestLists = new WeakMap<object, { items: readonly unknown[]; weight: number }>();

  function weigh(value: unknown, name?: string): number {
    if (typeof value === 'string') return Buffer.byteLength(value);
    if (typeof value !== 'object' || value === null) return value === undefined ? 0 : 4;
    // Redacted reasoning is bytes but no attachment, and most replies of some models have a little.
    if (value instanceof Uint8Array) return name === 'redactedContent' ? value.length : weighBytes(value);
    let total = 2;
    if (Array.isArray(value)) for (const item of value) total += weigh(item);
    else for (const key in value) total += key.length + weigh((value as Fields)[key], key);
    return total;
  }

  function recall(value: unknown, compute: (value: never) => number): number {
    if (typeof value !== 'object' || value === null) return weigh(value);
    let weight = known.get(value);
    if (weight === undefined) {
      weight = compute(value as never);
      known.set(value, weight);
    }
    return weight;
  }

  /** A history is mostly the last one with more at its end, and comparing is far cheaper than looking up. */
  function weighList(items: readonly unknown[]): number {
    const first = items.length >= LONG_LIST && typeof items[0] === 'object' && items[0];
    const latest = first && latestLists.get(first);
    const start = latest && latest.items.every((item, index) => item === items[index]) ? latest : undefined;
    let weight = start?.weight ?? 2;
    for (let index = start?.items.length ?? 0; index < items.length; index++) weight += recall(items[index], weigh);
    if (first) latestLists.set(first, { items: items.slice(), weight });
    return weight;
  }

  return (value) => (Array.isArray(value) ? recall(value, weighList) : weigh(value));
}
