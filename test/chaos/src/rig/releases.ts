import type { LocalNats } from 'hookbus/testing';
import type { Promotion } from '../check/evidence.js';
import type { Random } from '../random.js';
import { FIRST_RELEASE, type Release } from '../release.js';
import { until } from '../until.js';
import type { Fleet, Variant } from './fleet.js';
import type { Member } from './member.js';
import type { Operator } from './operator.js';

/** Changes the policy's current release, and keeps the record by which the checker knows who should judge. */
export class Releases {
  readonly promotions: Promotion[] = [{ release: FIRST_RELEASE, from: 0, to: 0 }];
  #built = 0;

  constructor(
    private readonly fleet: Fleet,
    private readonly operator: Operator,
  ) {}

  /** A release that the catalog has never seen. */
  build(change: Release['change']): Release {
    return { name: `build-${++this.#built}`, change };
  }

  buildStrict(random: Random): Release {
    return this.build(random.pick(['new guard', 'stricter code'] as const));
  }

  /** Starts the first replica of a new release, which makes it current. */
  introduce(release: Release, variant: Variant = {}): Promise<Member> {
    return this.#makeCurrent(release, async () => {
      const replica = await this.fleet.start('policy', { ...variant, release });
      await until(`${replica.name} to become current`, () => replica.hasServed);
      return replica;
    });
  }

  /** Stops in the middle of a roll-out: two replicas of a strict release serve, and the old ones are still there. */
  async rollOutHalf(random: Random): Promise<Member[]> {
    const release = this.buildStrict(random);
    return Promise.all([this.introduce(release), this.fleet.start('policy', { release })]);
  }

  /** Runs `hookbus promote` until it works. */
  promote(release: Release, nodes?: readonly LocalNats[]): Promise<void> {
    return this.#makeCurrent(release, () => this.operator.insist(['promote', 'policy', release.name], nodes));
  }

  async #makeCurrent<T>(release: Release, work: () => Promise<T>): Promise<T> {
    // Work that stalls may have taken effect all the same.
    const promotion = { release, from: Date.now(), to: Number.POSITIVE_INFINITY };
    this.promotions.push(promotion);
    const result = await work();
    promotion.to = Date.now();
    return result;
  }
}
