import { ALL_EVENTS, type EventName } from 'hookbus';
import type { ServiceStatus } from 'hookbus/bus';
import { type HookSpec, lineUp } from 'hookbus/host';
import { plural, table } from '../table.js';
import { paint, safeLine } from '../terminal.js';

type ListedHook = HookSpec & { readonly replicas: number };

/** What `hookbus ls --json` prints. */
export interface Listing {
  readonly services: readonly Omit<ServiceStatus, 'hooks'>[];
  /** Only events that have hooks, each with its hooks in running order. */
  readonly events: readonly { readonly event: EventName; readonly hooks: readonly ListedHook[] }[];
}

export function toListing(services: readonly ServiceStatus[]): Listing {
  const lineups = lineUp(
    services.flatMap(({ hooks, replicas }) => {
      const live = replicas.filter(({ draining }) => !draining).length;
      return hooks.map((spec) => ({ spec, remote: true, live }));
    }),
  );
  return {
    services: services.map(({ hooks: _hooks, ...service }) => service),
    events: ALL_EVENTS.flatMap(({ name: event }) => {
      const { callback = [], guard = [], observer = [] } = lineups.get(event) ?? {};
      const hooks = [...callback, ...guard, ...observer].map(({ spec, live }) => ({ ...spec, replicas: live }));
      return hooks.length > 0 ? [{ event, hooks }] : [];
    }),
  };
}

export function formatListing({ services, events }: Listing): string {
  if (services.length === 0) return 'No hook service is registered. Start one with "hookbus worker FILE".';
  const hookRows = events.flatMap(({ event, hooks }) =>
    hooks.map((hook, index) => [index === 0 ? paint('bold', event) : '', ...hookCells(hook)]),
  );
  const serviceRows = services.map(({ name, version, replicas }) => [
    safeLine(name),
    safeLine(version ?? '-'),
    replicas.map(describeReplica).join(', ') || paint('red', 'NONE'),
  ]);
  const allHooks = events.flatMap(({ hooks }) => hooks);
  return [
    table([['EVENT', 'HOOK', 'KIND', 'PRIORITY', 'MATCHES', 'ON FAILURE', 'REPLICAS'], ...hookRows]),
    table([['SERVICE', 'VERSION', 'REPLICAS'], ...serviceRows]),
    services.flatMap((service) => warningFor(service, allHooks) ?? []).map((line) => paint('red', safeLine(line))),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

function hookCells({
  service,
  name,
  kind,
  shadow,
  priority,
  tools,
  agents,
  onFailure,
  replicas,
}: ListedHook): string[] {
  const matching = [tools && `tools=${tools.join(',')}`, agents && `agents=${agents.join(',')}`].filter(Boolean);
  return [
    `${service}/${name}`,
    shadow ? `${kind} (shadow)` : kind,
    String(priority),
    safeLine(matching.join(' ')) || 'all',
    onFailure,
    replicas > 0 ? String(replicas) : paint('red', 'NONE'),
  ];
}

function describeReplica({ id, version, current, draining }: ServiceStatus['replicas'][number]): string {
  const remarks = [draining && 'draining', !current && (version ? `runs ${version}` : 'runs other hooks')].filter(
    Boolean,
  );
  return safeLine(remarks.length > 0 ? `${id} (${remarks.join(', ')})` : id);
}

function warningFor({ name, unreadable }: Listing['services'][number], all: readonly ListedHook[]): string | undefined {
  const advice = `Start a worker, or take it out with "hookbus remove ${name}".`;
  if (unreadable) return `${name} blocks every invocation, as its entry can't be read: ${unreadable}. ${advice}`;

  const hooks = all.filter(({ service }) => service === name);
  if (hooks.some(({ replicas }) => replicas > 0)) return undefined;
  const called = hooks.filter(({ kind }) => kind !== 'observer');
  const blocking = called.filter(({ shadow, onFailure }) => !shadow && onFailure === 'abort').length;
  const effect = called.length > 0 ? 'its hooks are skipped' : 'its events wait in their queue';
  return `${name} has no running worker, so ${blocking > 0 ? `${plural(blocking, 'hook')} will fail closed` : effect}. ${advice}`;
}
