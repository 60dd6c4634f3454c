import type { CatalogCopy } from 'hookbus/internal/bus/catalog';
import { type BusOptions, joinAsAgent, RemoteHooks } from 'hookbus/internal/bus/client';
import type { Connection } from 'hookbus/internal/bus/connection';
import { Sessions } from 'hookbus/internal/sessions';

/** Joins the bus as an agent. One is enough for a process: pass it to every `Agent`. */
export function connectBus(options: BusOptions = {}): Promise<Bus> {
  return joinAsAgent(options, Bus);
}

/** The hooks that run in other processes, and the conversations that are stored beside them. */
export class Bus extends RemoteHooks {
  /** Conversations in JetStream, for a `SessionManager`. */
  readonly sessions: Sessions;

  constructor(connection: Connection, catalog: CatalogCopy, options: BusOptions) {
    super(connection, catalog, options);
    this.sessions = new Sessions(connection, {
      maxBytes: options.historyCacheBytes,
      tellWorkers: (key) => this.forget(key),
    });
  }
}
