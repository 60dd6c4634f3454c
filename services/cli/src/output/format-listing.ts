import type { ChangeRecord, OrderRecord, ReplicaStatus } from 'hookbus/bus';
import type { ListedHook, ListedService, Listing } from 'hookbus/internal/operator';
import { paint, safeLine, table } from 'hookbus/internal/terminal';
import { warningsAbout } from './warnings.js';

const NO_SERVICES = 'No hook service is registered. Start one with "hookbus worker FILE".';

export function formatListing(listing: Listing): string {
  const { services, events, log = [] } = listing;
  const chainRows = events.flatMap(({ event, hooks }) =>
    hooks.map((hook, index) => [index === 0 ? paint('bold', event) : '', ...chainCells(hook)]),
  );
  // An observer is in the chain of each of its events, and has one count.
  const hooks = new Map(events.flatMap((chain) => chain.hooks).map((hook) => [labelOf(hook), hook]));
  // A candidate shares the orders of its live service.
  const ordered = [...new Map(services.map((service) => [service.name, service])).values()];
  return [
    services.length === 0 ? [NO_SERVICES] : [],
    headed(['EVENT', 'HOOK', 'KIND', 'PRIORITY', 'MATCHES', 'ON FAILURE', 'REPLICAS'], chainRows),
    headed(['HOOK', 'RUNS', 'REFUSED', 'FAILED', 'MEAN MS', 'MAX MS'], [...hooks.values()].map(statsCells)),
    headed(['SERVICE', 'RELEASE', 'VERSION', 'STATE', 'REPLICAS'], services.flatMap(releaseRows)),
    headed(['IN FORCE', 'ORDER', 'BY', 'AT'], orderRows(ordered)),
    headed(['LOG', 'CHANGE', 'BY', 'AT', 'RELEASE'], log.map(changeCells)),
    warningsAbout(listing),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

function headed(headings: readonly string[], rows: readonly string[][]): string[] {
  return rows.length > 0 ? table([headings, ...rows]) : [];
}

function labelOf({ service, name, candidate }: ListedHook): string {
  return safeLine(`${service}/${name}${candidate ? ' (candidate)' : ''}`);
}

function chainCells(hook: ListedHook): string[] {
  const { kind, shadow, order, priority, tools, agents, onFailure, replicas } = hook;
  const matching = [tools && `tools=${tools.join(',')}`, agents && `agents=${agents.join(',')}`].filter(Boolean);
  const weakened = order && order.mode !== 'enabled' && paint('yellow', safeLine(`${kind} (${order.mode})`));
  return [
    labelOf(hook),
    weakened || (shadow ? `${kind} (shadow)` : kind),
    String(priority),
    safeLine(matching.join(' ')) || 'all',
    onFailure,
    replicas > 0 ? String(replicas) : paint('red', 'NONE'),
  ];
}

function statsCells(hook: ListedHook): string[] {
  const { runs, refusals, failures, totalMs, maxMs } = hook.stats;
  const times = runs > 0 ? [(totalMs / runs).toFixed(1), maxMs.toFixed(1)] : ['-', '-'];
  return [labelOf(hook), String(runs), String(refusals), failures > 0 ? paint('red', String(failures)) : '0', ...times];
}

/** A release that no longer runs is in the log. */
function releaseRows({ name, candidate, releases }: ListedService): string[][] {
  const service = safeLine(candidate ? `${name} (candidate)` : name);
  const rows = releases
    .filter(({ current, replicas }) => current || replicas.length > 0)
    .map(({ id, label, version, current, replicas }) => [
      service,
      safeLine(label ? `${id} (${label})` : id),
      safeLine(version ?? '-'),
      current ? (candidate ? 'on trial' : 'current') : paint('yellow', 'standing by'),
      replicas.map(describeReplica).join(', ') || paint('red', 'NONE'),
    ]);
  return rows.length > 0 ? rows : [[service, '-', '-', paint('red', 'unreadable'), paint('red', 'NONE')]];
}

function describeReplica({ id, draining }: ReplicaStatus): string {
  return safeLine(draining ? `${id} (draining)` : id);
}

function orderRows(services: readonly ListedService[]): string[][] {
  const asChange = (service: string, { mode, ...order }: OrderRecord) => ({ ...order, service, action: mode });
  return services
    .flatMap(({ name, inForce }) => inForce.map((order) => asChange(name, order)))
    .sort((a, b) => a.at.getTime() - b.at.getTime())
    .map(changeCells);
}

function changeCells({ service, hook, action, by, at, release, detail }: ChangeRecord): string[] {
  const what = release && detail ? `${release} (${detail})` : (release ?? detail ?? '');
  return [hook ? `${service}/${hook}` : service, action, by, at.toJSON()?.replace(/\.\d+/, '') ?? '-', what].map(
    safeLine,
  );
}
