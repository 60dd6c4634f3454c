import type { Pending } from 'hookbus';
import { IDENTITY_ATTRIBUTE } from 'hookbus/internal/approvals';
import type { Caller } from 'hookbus/internal/events';
import { Refusal } from 'hookbus/internal/serving';

/**
 * Says whom an invocation is for. An agent usually knows its own users, so one on a port with no login, or a trusted
 * one, is believed. Any other works only as itself, or it could spend another's budget and sign another's approvals.
 */
export class Senders {
  readonly #trusted: ReadonlySet<string>;

  constructor(trusted: readonly string[] = []) {
    this.#trusted = new Set(trusted);
  }

  /** `proved` is missing on a port with no login. The pause names people too, and the agent could have edited it. */
  admit(proved: string | undefined, stated: Caller, pause: Pending | undefined): Caller {
    if (proved === undefined) return stated;
    const identity = stated.identity ?? proved;
    if (!this.#trusted.has(proved)) {
      if (!isOnly(proved, { ...stated, identity })) throw notTrusted(proved, 'The request');
      if (pause && !namesOnly(proved, pause)) throw notTrusted(proved, 'The pause');
    }
    return { identity, attributes: { ...stated.attributes, [IDENTITY_ATTRIBUTE]: identity } };
  }
}

/** Whether the run's caller and each of its approvers are still as `admit` gave them to this caller. */
function namesOnly(proved: string, { caller, answers }: Pending): boolean {
  return [caller, ...answers].every(
    (named) => named?.attributes[IDENTITY_ATTRIBUTE] === proved && isOnly(proved, named),
  );
}

function isOnly(proved: string, { identity, attributes }: Caller): boolean {
  const claimsMore = ([name, value]: [string, unknown]) =>
    name.startsWith('hookbus.') && (name !== IDENTITY_ATTRIBUTE || value !== proved);
  return identity === proved && !Object.entries(attributes).some(claimsMore);
}

function notTrusted(proved: string, what: string): Refusal {
  return new Refusal(
    'forbidden',
    `${what} speaks for someone other than ${JSON.stringify(proved)}, by its identity or by an attribute that starts with "hookbus.". To allow that, list this caller in --trust.`,
  );
}
