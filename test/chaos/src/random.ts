import { createHash } from 'node:crypto';

/** Repeatable choices. Each purpose draws from its own sequence, so timing in one can't shift another. */
export class Random {
  #draws = 0;

  constructor(
    private readonly seed: number,
    private readonly purpose: string,
  ) {}

  /** From `least` up to and including `most`. */
  between(least: number, most: number): number {
    const digest = createHash('sha256')
      .update(`${this.seed}/${this.purpose}/${this.#draws++}`)
      .digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  /** A sequence of its own, for work that runs beside other work. */
  fork(): Random {
    return new Random(this.seed, `${this.purpose}/${this.#draws++}`);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
