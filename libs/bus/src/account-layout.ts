/**
 * Where things are on a confined server. Agents and operators share the bus's account. Each team has an account
 * of its own, which also holds its observers' queues, so no setting of a team's stream can name another's data.
 */

export const ROLES = ['agent', 'team', 'operator'] as const;
export type Role = (typeof ROLES)[number];

export function catalogBucket(namespace: string): string {
  return `hookbus-${namespace}`;
}

/** In a team's account, the JetStream API prefix that leads to its own keys of the catalog. */
export function catalogApiPrefix(namespace: string): string {
  return `hookbus.${namespace}.catalog`;
}

/** In the bus's account, the JetStream API prefix that leads to the streams of a service's team. */
export function teamApiPrefix(namespace: string, service: string): string {
  return `hookbus.${namespace}.store.${service}`;
}

/** In the bus's account, the server answers here if a team owns the service. No team has a say in the answer. */
export function ownedSubject(namespace: string, service: string): string {
  return `hookbus.${namespace}.owned.${service}`;
}
