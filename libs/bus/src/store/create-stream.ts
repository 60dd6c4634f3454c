import type { JetStreamManager, StreamConfig, StreamInfo } from '@nats-io/jetstream';
import { SetupError } from 'hookbus';
import type { Connection } from '../connection.js';
import { RULES, type StreamKind } from '../store-limits.js';
import { accountRoom } from './capacity.js';
import { measureStore } from './measure-store.js';
import { Codes, hasApiCode } from './refusals.js';

const CLUSTER_REPLICAS = 3;
/** In the metadata of a stream that got two copies only because its cluster had no third server. */
const WANTS_THIRD_COPY = 'hookbus.wants_third_copy';
const MIN_RESERVATION_BYTES = 2 ** 14;

export type Config = Partial<StreamConfig> & { name: string };

interface Request {
  readonly connection: Connection;
  readonly api: JetStreamManager;
  readonly kind: StreamKind;
}

/** Creates a stream with the copies and the limit that the connection's options state, or else that the server allows. */
export async function createStream(config: Config, request: Request): Promise<StreamInfo> {
  const { connection, api, kind } = request;
  const { storeReplicas, storeLimits } = connection.options;
  const limit = storeLimits?.[kind];
  let attempt: Config = {
    ...config,
    num_replicas: storeReplicas ?? (connection.isClustered ? CLUSTER_REPLICAS : 1),
    ...(limit !== undefined && { max_bytes: limit }),
  };
  for (;;) {
    try {
      return await api.streams.add(attempt);
    } catch (refusal) {
      // Another process was creating it at the same time, perhaps with another size.
      if (hasApiCode(refusal, Codes.SubjectsOverlap, Codes.NameInUse))
        return api.streams.info(config.name).catch(() => Promise.reject(refusal));
      const next =
        (storeReplicas === undefined ? withFewerCopies(attempt, refusal) : undefined) ??
        (limit === undefined ? await withLimitThatFits(attempt, refusal, request) : undefined);
      if (!next) throw explain(attempt, refusal, kind);
      attempt = next;
    }
  }
}

/** A cluster's third server may only have been late to start. */
export async function addThirdCopy(api: JetStreamManager, { config }: StreamInfo): Promise<void> {
  if (config.num_replicas !== 2 || config.metadata?.[WANTS_THIRD_COPY] !== 'true') return;
  const metadata = { ...config.metadata, [WANTS_THIRD_COPY]: 'false' };
  await api.streams.update(config.name, { num_replicas: CLUSTER_REPLICAS, metadata });
}

function withFewerCopies(attempt: Config, refusal: unknown): Config | undefined {
  if (attempt.num_replicas === 1) return undefined;
  // A server can be in a cluster, or name one, while its JetStream stands alone.
  if (hasApiCode(refusal, Codes.NotClustered)) return { ...attempt, num_replicas: 1 };
  // The server adds a reason after a comma if it has enough peers, but some are offline or full.
  const hasTooFewServers = hasApiCode(refusal, Codes.NoSuitablePeers) && !refusal.message.includes(',');
  if (!hasTooFewServers || attempt.num_replicas !== CLUSTER_REPLICAS) return undefined;
  return { ...attempt, num_replicas: 2, metadata: { [WANTS_THIRD_COPY]: 'true' } };
}

async function withLimitThatFits(attempt: Config, refusal: unknown, request: Request): Promise<Config | undefined> {
  const { max_bytes: tried, num_replicas: replicas = 1 } = attempt;
  if (tried === undefined && hasApiCode(refusal, Codes.MaxBytesRequired)) {
    const account = await accountRoom(request.api, replicas);
    const { limit, reserved, maxStreamBytes } = account;
    const size = limit < Infinity ? limit : await measureStore(request.connection, account);
    const { part, most } = RULES[request.kind].reservation;
    const bytes = Math.max((size - reserved) * part, MIN_RESERVATION_BYTES);
    return { ...attempt, max_bytes: Math.floor(Math.min(bytes, most, maxStreamBytes)) };
  }
  if (!lacksRoom(refusal)) return undefined;
  if (tried === undefined) return (await releaseReservation(request)) ? attempt : undefined;
  // The server may have less room than the account is allowed.
  const smaller = Math.floor(tried / 2);
  if (smaller < MIN_RESERVATION_BYTES) return undefined;
  return { ...attempt, max_bytes: smaller };
}

/** The queues of hookbus 0.1.0 reserved their limit, and can have left not one byte. They keep that limit without. */
async function releaseReservation({ connection, api }: Request): Promise<boolean> {
  for await (const { config } of api.streams.list()) {
    const isQueue = config.name.startsWith(`hookbus+${connection.namespace}+queue+`);
    if (!isQueue || config.max_bytes !== RULES.queue.defaultLimit) continue;
    await api.streams.update(config.name, { max_bytes: -1 });
    return true;
  }
  return false;
}

function lacksRoom(refusal: unknown): boolean {
  if (hasApiCode(refusal, Codes.NoSuitablePeers)) return refusal.message.includes('insufficient storage');
  return hasApiCode(refusal, Codes.CannotReserve);
}

function explain({ name, max_bytes, num_replicas }: Config, cause: unknown, kind: StreamKind): unknown {
  const refuse = (what: string, advice: string) =>
    new SetupError(`NATS can't ${what} the stream ${name}: ${(cause as Error).message}. ${advice}.`, { cause });
  if (lacksRoom(cause) || hasApiCode(cause, Codes.MaxStreamBytesExceeded)) {
    const advice = `Give JetStream more room, or lower "${kind}" in storeLimits (--store-limits)`;
    return refuse(max_bytes ? `reserve ${max_bytes} bytes for` : 'find room for', advice);
  }
  if (hasApiCode(cause, Codes.NoSuitablePeers, Codes.NotClustered))
    return refuse(`keep ${num_replicas} copies of`, 'Start more servers, or lower storeReplicas (--store-replicas)');
  return cause;
}
