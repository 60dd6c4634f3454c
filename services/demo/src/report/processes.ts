import type { Started } from 'hookbus/internal/stack';
import { paint, table } from 'hookbus/internal/terminal';

export function describeProcesses({ nats, workers, agent }: Started): string[] {
  const pidsOf = new Map<string, (number | undefined)[]>();
  for (const { child, services } of workers) {
    for (const service of services) pidsOf.set(service, [...(pidsOf.get(service) ?? []), child.pid]);
  }
  const rows = [
    ['nats-server', `pid ${nats.pid}`, nats.url],
    ['agent', `pid ${agent?.child.pid}`, `gRPC on ${agent?.address}`],
    ...[...pidsOf].map(([service, pids]) => [
      service,
      `pid ${pids.join(', ')}`,
      pids.length > 1 ? `hook service, ${pids.length} replicas` : 'hook service',
    ]),
  ];
  return table(rows.map(([name = '', pids = '', role = '']) => [name.padEnd(14), pids, paint('dim', role)]));
}
