import { DiscardPolicy, type JetStreamManager } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Connection } from 'hookbus/internal/bus/connection';
import { Stream } from 'hookbus/internal/bus/store';

/** On a confined server, the history lies in the account of the team that owns the service of this name. */
export const LOG_SERVICE = 'decision-log';
export const LOG_OBSERVER = 'record';

const DEFAULT_KEEP_MS = 30 * 86_400_000;

export function prefixOf({ namespace }: Connection): string {
  return `hookbus.${namespace}.history`;
}

export function historyStream(connection: Connection, api: JetStreamManager, keepMs = DEFAULT_KEEP_MS): Stream {
  const config = {
    name: `hookbus+${connection.namespace}+history`,
    subjects: [`${prefixOf(connection)}.>`],
    max_msgs_per_subject: 1,
    max_age: nanos(keepMs),
    discard: DiscardPolicy.New,
    // A repeat replaces its record, so the server need remember no ids.
    duplicate_window: nanos(1000),
  };
  return new Stream(connection, 'history', config, async () => api);
}
