import type { InvocationContext } from 'hookbus';

export interface Person {
  readonly identity: string;
  readonly attributes: Readonly<Record<string, string>>;
}

/** Sends every prompt. */
export const CALLER: Person = { identity: 'caller', attributes: { role: 'clerk', tenant: 'branch' } };

/** Answers every question. One attribute is only the manager's, so that a merge with the caller's shows too. */
export const MANAGER: Person = {
  identity: 'manager',
  attributes: { role: 'manager', tenant: 'head-office', desk: 'approvals' },
};

/** One line that tells people apart. It leaves out the order, and the attributes that the agent service adds. */
export function describePerson({ identity, attributes }: Pick<InvocationContext, 'identity' | 'attributes'>): string {
  const stated = Object.entries(attributes).filter(([key]) => key !== 'order' && !key.startsWith('hookbus.'));
  return [identity, ...stated.map(([key, value]) => `${key}=${String(value)}`).sort()].join(' ');
}
