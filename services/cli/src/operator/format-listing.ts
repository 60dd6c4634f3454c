import type { OrderRecord, ReplicaStatus } from 'hookbus/bus';
import { table } from '../table.js';
import { paint, safeLine } from '../terminal.js';
import type { ListedHook, ListedService, Listing } from './listing.js';
import { warningsAbout } from './warnings.js';

export function formatListing(listing: Listing, { log = false } = {}): string {
  const { services, events } = listing;
  if (services.length === 0) return 'No hook service is registered. Start one with "hookbus worker FILE".';
  const chainRows = events.flatMap(({ event, hooks }) =>
    hooks.map((hook, index) => [index === 0 ? paint('bold', event) : '', ...chainCells(hook)]),
  );
  // An observer is in the chain of each of its events, and has one count.
  const hooks = new Map(events.flatMap((chain) => chain.hooks).map((hook) => [labelOf(hook), hook]));
  // A candidate shares the orders of its live service.
  const ordered = [...new Map(services.map((service) => [service.name, service])).values()];
  return [
    headed(['EVENT', 'HOOK', 'KIND', 'PRIORITY', 'MATCHES', 'ON FAILURE', 'REPLICAS'], chainRows),
    headed(['HOOK', 'RUNS', 'REFUSED', 'FAILED', 'MEAN MS', 'MAX MS'], [...hooks.values()].map(statsCells)),
    headed(['SERVICE', 'VERSION', 'REPLICAS'], services.map(serviceCells)),
    headed(['IN FORCE', 'ORDER', 'BY', 'AT'], orderRows(ordered, 'inForce')),
    log ? headed(['LOG', 'ORDER', 'BY', 'AT'], orderRows(ordered, 'orders')) : [],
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

function serviceCells({ name, candidate, version, replicas }: ListedService): string[] {
  return [
    safeLine(candidate ? `${name} (candidate)` : name),
    safeLine(version ?? '-'),
    replicas.map(describeReplica).join(', ') || paint('red', 'NONE'),
  ];
}

function describeReplica({ id, version, current, draining }: ReplicaStatus): string {
  const remarks = [draining && 'draining', !current && (version ? `runs ${version}` : 'runs other hooks')].filter(
    Boolean,
  );
  return safeLine(remarks.length > 0 ? `${id} (${remarks.join(', ')})` : id);
}

function orderRows(services: readonly ListedService[], list: 'inForce' | 'orders'): string[][] {
  const cellsOf = ({ service, hook, mode, by, at }: OrderRecord & { service: string }) =>
    [hook ? `${service}/${hook}` : service, mode, by, at.toJSON()?.replace(/\.\d+/, '') ?? '-'].map(safeLine);
  return services
    .flatMap((service) => service[list].map((order) => ({ ...order, service: service.name })))
    .sort((a, b) => a.at.getTime() - b.at.getTime())
    .map(cellsOf);
}
