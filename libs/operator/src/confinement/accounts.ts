import { catalogBucket, ownedSubject } from 'hookbus/internal/bus/connection';
import { type Link, linksToBus, linksToTeam } from './links.js';
import type { Plan, Team } from './plan.js';

const BUS_ACCOUNT = 'hookbus';
const MIB = 2 ** 20;

/** The parts of JetStream's API that a team may use. They act only on the streams of its own account. */
const TEAM_API = ['API.INFO', 'API.STREAM.>', 'API.CONSUMER.>', 'API.DIRECT.>', 'ACK.>', 'FC.>'].map(
  (rest) => `$JS.${rest}`,
);

/** The public keys of those who may connect. */
export interface Keys {
  readonly operator: string;
  readonly agents: readonly string[];
  readonly teams: ReadonlyMap<string, string>;
}

/** The `accounts` of a nats-server configuration. */
export function accountsFor(plan: Plan, keys: Keys): Record<string, object> {
  const teams = plan.teams.map((team) => [accountOf(team), teamAccount(plan, team, keys.teams.get(team.name))]);
  return {
    [BUS_ACCOUNT]: busAccount(plan, keys),
    ...Object.fromEntries(teams),
  };
}

function busAccount({ namespace, teams, storageMiB }: Plan, keys: Keys): object {
  const permissions = {
    publish: { deny: [`$KV.${catalogBucket(namespace)}.>`, `hookbus.${namespace}.tail.wanted.>`] },
    subscribe: { deny: [`hookbus.${namespace}.tail.feed.>`] },
  };
  const services = teams.flatMap((team) => team.services);
  return {
    // With a limit on every account, none can use up the server's store, and so take the room that the catalog needs.
    jetstream: { max_file: storageMiB * MIB },
    users: [{ nkey: keys.operator }, ...keys.agents.map((nkey) => ({ nkey, permissions }))],
    mappings: Object.fromEntries(services.map((service) => [ownedSubject(namespace, service), '$JS.API.INFO'])),
    exports: teams.flatMap((team) => exportsTo(accountOf(team), linksOf(team, namespace, linksToTeam))),
    imports: teams.flatMap((team) => importsFrom(accountOf(team), linksOf(team, namespace, linksToBus))),
  };
}

function teamAccount({ namespace }: Plan, team: Team, nkey: string | undefined): object {
  const publish = {
    allow: [`hookbus.${namespace}.>`, '$KV.>', ...TEAM_API],
    // A process that lacks its role would make a catalog here, and take its hooks for registered.
    deny: [`$JS.API.STREAM.*.KV_${catalogBucket(namespace)}`],
  };
  return {
    jetstream: { max_file: team.storageMiB * MIB, max_mem: 0 },
    users: [{ nkey, permissions: { publish } }],
    exports: exportsTo(BUS_ACCOUNT, linksOf(team, namespace, linksToBus)),
    imports: importsFrom(BUS_ACCOUNT, linksOf(team, namespace, linksToTeam)),
  };
}

function accountOf({ name }: Team): string {
  return `team-${name}`;
}

function linksOf({ services }: Team, namespace: string, links: typeof linksToBus): Link[] {
  return services.flatMap((service) => links(namespace, service));
}

function exportsTo(account: string, links: readonly Link[]): object[] {
  const bySubject = new Map(links.map(({ kind, subject }) => [subject, { [kind]: subject, accounts: [account] }]));
  return [...bySubject.values()];
}

function importsFrom(account: string, links: readonly Link[]): object[] {
  return links.map(({ kind, subject, to }) => ({ [kind]: { account, subject }, to }));
}
