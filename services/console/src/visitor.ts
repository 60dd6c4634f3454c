import type { IncomingMessage } from 'node:http';
import { type Access, Refusal } from 'hookbus/internal/serving';
import { identify } from 'hookbus/internal/serving/http';
import type { Right } from './contract.js';
import type { ConsoleOptions } from './options.js';

const OPTIONS_GRANTING: Record<Right, string> = { view: '--viewer', operate: '--operator', approve: '--approver' };

/** The person behind a request. */
export interface Visitor {
  readonly name: string;
  readonly rights: readonly Right[];
  /** The headers by which an agent service can tell for itself who this is. */
  readonly proof: Readonly<Record<string, string>>;
}

/** Throws for a stranger. */
export function visitorOf(request: IncomingMessage, method: string, access: Access, options: ConsoleOptions): Visitor {
  const identity = identify(access, method, request);
  const { identityHeader, by = 'console' } = options;
  const { authorization } = request.headers;
  const proof = identityHeader && identity ? { [identityHeader]: identity } : authorization ? { authorization } : {};
  return { name: identity ?? by, rights: rightsOf(identity, options), proof };
}

export function requireRight({ name, rights }: Visitor, right: Right): void {
  if (rights.includes(right)) return;
  const advice = `Ask whoever runs it to list you in ${OPTIONS_GRANTING[right]}.`;
  throw new Refusal('forbidden', `${JSON.stringify(name)} may not ${right} in this console. ${advice}`);
}

function rightsOf(identity: string | undefined, options: ConsoleOptions): Right[] {
  const { viewers, operators, approvers, behindProxy } = options;
  // A proxy that names nobody leaves no name to record a change under. With no proxy, the port is on loopback.
  if (identity === undefined) return behindProxy ? ['view'] : ['view', 'operate', 'approve'];
  const isIn = (list: readonly string[] = []) => list.includes(identity) || list.includes('*');
  const granted = { view: isIn(viewers) || isIn(operators), operate: isIn(operators), approve: isIn(approvers) };
  return (Object.keys(granted) as Right[]).filter((right) => granted[right]);
}
