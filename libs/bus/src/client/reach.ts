import { remove } from 'hookbus/internal/async';

/** The input may be what kills them, and then every further try would take down another replica. */
export const MAX_REPLICAS = 2;

/**
 * The replicas that have an invocation's calls or left them unanswered, since it last had none under way. Calls that overlap count
 * together, as they may hold the same input, and any of them can be the first to reach the next replica.
 */
export class Reach {
  /** One entry for each send. */
  readonly #replicas: string[] = [];
  #underWay = 0;

  begin(): void {
    if (this.#underWay++ === 0) this.#replicas.length = 0;
  }

  end(): void {
    this.#underWay--;
  }

  /** Without a replica, it says whether any further one could be tried. */
  allows(replica: string | undefined): boolean {
    const replicas = this.#replicas;
    if (replicas.length < MAX_REPLICAS || (replica !== undefined && replicas.includes(replica))) return true;
    return new Set(replicas).size < MAX_REPLICAS;
  }

  add(replica: string): void {
    this.#replicas.push(replica);
  }

  /** For a send that did the replica no harm: it answered, or never got it. */
  takeBack(replica: string): void {
    remove(this.#replicas, replica);
  }
}
