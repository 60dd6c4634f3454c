import { status } from '@grpc/grpc-js';
import type { SessionSummary } from 'hookbus/bus';
import type { InvokeResponse } from 'hookbus/proto/agent';
import { Refusal } from '../calls/status.js';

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
  return new Refusal(status.PERMISSION_DENIED, 'not_approver', message);
}

/** What an approver is told of the run that follows the answer: how it ended, and what it asks next. */
export async function* forApprover(responses: AsyncIterable<InvokeResponse>): AsyncGenerator<InvokeResponse> {
  for await (const { event } of responses) {
    if (event?.$case !== 'result') continue;
    const { stopReason, cancelledBy, interrupts } = event.value;
    const nothing = { text: '', message: undefined, usage: undefined };
    yield { event: { $case: 'result', value: { ...nothing, stopReason, cancelledBy, interrupts, withheld: true } } };
  }
}
