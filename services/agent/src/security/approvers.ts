import type { SessionSummary } from 'hookbus/bus';
import { Refusal } from 'hookbus/internal/serving';
import type { RunEvent } from '../methods/api.js';

/** The attribute in which the hook that asked finds who answered, when that is reserved. No caller can set it. */
export const APPROVER_ATTRIBUTE = 'hookbus.approver';

/** Who may answer a pause, when that is reserved. */
export class Approvers {
  readonly #identities: ReadonlySet<string | undefined>;

  constructor(identities: readonly string[] = []) {
    this.#identities = new Set(identities);
  }

  get reserved(): boolean {
    return this.#identities.size > 0;
  }

  includes(identity: string | undefined): boolean {
    return this.#identities.has(identity);
  }

  /** Only while it is paused, and never in their own conversation or in one that has no owner. */
  mayAnswer(identity: string | undefined, { owner, paused }: SessionSummary): boolean {
    return this.includes(identity) && paused && owner !== undefined && owner !== identity;
  }
}

export function reservedToApprovers(): Refusal {
  const message = "Only an approver may answer, and only in another caller's conversation. Ask one to.";
  return new Refusal('not_approver', message);
}

/** What an approver is told of the run that follows the answer: how it ended, and what it asks next. */
export async function* forApprover(events: AsyncIterable<RunEvent>): AsyncGenerator<RunEvent> {
  for await (const event of events) {
    if (event.type !== 'result') continue;
    const { stopReason, cancelledBy, interrupts } = event.result;
    yield { type: 'result', result: { text: '', stopReason, cancelledBy, interrupts, withheld: true } };
  }
}
