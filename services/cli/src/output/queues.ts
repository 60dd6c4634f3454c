import { SetupError } from 'hookbus';
import type { AsideEvent, Operator, QueueStatus } from 'hookbus/bus';
import { paint, safeLine, table } from 'hookbus/internal/terminal';

/** The queue of `SERVICE/OBSERVER`. A misspelt name must not pass for an observer with nothing set aside. */
export async function findQueue(operator: Operator, name: string): Promise<QueueStatus> {
  const queue = (await operator.queues()).find(({ service, observer }) => `${service}/${observer}` === name);
  if (queue) return queue;
  throw new SetupError(`There is no observer "${name}". Give SERVICE/OBSERVER, as "hookbus observers" lists it.`);
}

export function formatQueues(queues: readonly QueueStatus[]): string {
  if (queues.length === 0) return 'No observer has a queue. One gets its queue when its worker first starts.';
  const rows = queues.map(({ service, observer, waiting, setAside, bytes, maxBytes }) => [
    safeLine(`${service}/${observer}`),
    String(waiting),
    setAside > 0 ? paint('red', String(setAside)) : '0',
    maxBytes > 0 ? `${mebibytes(bytes)} of ${mebibytes(maxBytes)} MiB` : `${mebibytes(bytes)} MiB`,
  ]);
  return table([['OBSERVER', 'WAITING', 'SET ASIDE', 'STORED'], ...rows]).join('\n');
}

export function formatSetAside(name: string, events: readonly AsideEvent[]): string {
  if (events.length === 0) return `${name} has no events set aside.`;
  const rows = events.map(({ setAsideAt, event = '-', id = '-', failure }) =>
    [setAsideAt, event, id, failure].map(safeLine),
  );
  const advice = `Once the observer is fixed, run "hookbus observers requeue ${name}".`;
  return [...table([['SET ASIDE AT', 'EVENT', 'ID', 'FAILURE'], ...rows]), '', advice].join('\n');
}

function mebibytes(bytes: number): number {
  return Number((bytes / 2 ** 20).toFixed(1));
}
