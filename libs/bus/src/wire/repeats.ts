import { countValues, InvalidValue, MAX_BUS_VALUES, sizeOf, TooManyValues } from 'hookbus/internal/values';
import { MAX_ENVELOPE_BYTES } from './envelopes.js';

/** A few bytes can name one large value many times, and a hook gets a copy of each. This bounds what they stand for. */
export class Repeats {
  #bytes = 0;
  #values = 0;

  /** Throws `InvalidValue`. */
  count(value: unknown): void {
    this.#bytes += sizeOf(value);
    if (this.#bytes > MAX_ENVELOPE_BYTES)
      throw new InvalidValue('it repeats values past the size that the bus carries');
    this.#values += countValues(value, MAX_BUS_VALUES);
    if (this.#values > MAX_BUS_VALUES) throw new TooManyValues(MAX_BUS_VALUES);
  }

  /** A single run of ids has no repeats, and that is nearly every list. */
  countIn(values: readonly unknown[], runs: readonly number[]): void {
    if (runs.length <= 2) return;
    const seen = new Set<unknown>();
    for (const value of values) {
      if (seen.has(value)) this.count(value);
      else seen.add(value);
    }
  }
}
