import { credentials, Client as GrpcClient } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';
import { Pool } from 'undici';
import type { BenchEvent, ChainName } from '../hook-bodies.js';
import type { Endpoints } from '../processes/protocol.js';
import { eventByEvent, type Way } from './way.js';

/** The rivals. Each posts the whole event to each hook, and gets back only the fields that changed. */

type Post = (position: number, chain: ChainName, body: Buffer[]) => Promise<Buffer>;

const POSITIONS = [0, 1, 2];

/** A field is serialised again only when a hook has changed it. */
function webhookChain(post: Post): Way['run'] {
  return eventByEvent(async ({ chain }, original) => {
    const event: Record<string, unknown> = { ...original };
    const serialised = new Map<string, Buffer>();
    for (const position of POSITIONS) {
      const parts = Object.keys(event).map((field, index) => {
        const part =
          serialised.get(field) ?? Buffer.from(`${index === 0 ? '{' : ','}"${field}":${JSON.stringify(event[field])}`);
        serialised.set(field, part);
        return part;
      });
      const changes = JSON.parse((await post(position, chain, [...parts, CLOSING_BRACE])).toString()) as object;
      Object.assign(event, changes);
      for (const field of Object.keys(changes)) serialised.delete(field);
    }
    return event as unknown as BenchEvent;
  });
}

const CLOSING_BRACE = Buffer.from('}');

/** Keep-alive connections and undici's lowest-level call, which makes no streams. */
export function undiciWay(hosts: readonly Endpoints[]): Way {
  const pools = hosts.map(({ httpPort }) => new Pool(`http://127.0.0.1:${httpPort}`, { keepAliveTimeout: 600_000 }));
  const post: Post = (position, chain, body) =>
    new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      pools[position]?.dispatch(
        { path: `/${chain}`, method: 'POST', body: Buffer.concat(body) },
        {
          onRequestStart() {},
          onResponseData: (_controller, chunk) => void chunks.push(chunk),
          onResponseEnd: () => resolve(Buffer.concat(chunks)),
          onResponseError: (_controller, error) => reject(error),
        },
      );
    });
  return { name: 'undici', run: webhookChain(post), close: () => Promise.all(pools.map((pool) => pool.close())) };
}

export function fetchWay(hosts: readonly Endpoints[]): Way {
  const post: Post = async (position, chain, body) => {
    const response = await fetch(`http://127.0.0.1:${hosts[position]?.httpPort}/${chain}`, {
      method: 'POST',
      body: Buffer.concat(body),
    });
    return Buffer.from(await response.arrayBuffer());
  };
  return { name: 'fetch', run: webhookChain(post), close: async () => {} };
}

export function grpcWay(hosts: readonly Endpoints[]): Way {
  const limits = { 'grpc.max_receive_message_length': -1, 'grpc.enable_channelz': 0, 'grpc.enable_retries': 0 };
  const clients = hosts.map(
    ({ grpcPort }) => new GrpcClient(`127.0.0.1:${grpcPort}`, credentials.createInsecure(), limits),
  );
  const asIs = (bytes: Buffer) => bytes;
  const post: Post = (position, chain, body) =>
    new Promise((resolve, reject) => {
      clients[position]?.makeUnaryRequest(`/bench.Hooks/${chain}`, asIs, asIs, Buffer.concat(body), (error, reply) =>
        reply ? resolve(reply) : reject(error),
      );
    });
  return { name: 'gRPC', run: webhookChain(post), close: async () => clients.forEach((client) => client.close()) };
}

/** Bare request-reply: with the same hooks and JSON, and as the floor, with no encoding and no hooks. */
export async function natsWays(servers: string): Promise<{ floor: Way; json: Way }> {
  const nats = await connect({ servers, noAsyncTraces: true });
  const payload = Buffer.alloc(512, 'x');
  const floor = eventByEvent(async () => {
    for (const position of POSITIONS) await nats.request(`floor.${position}`, payload, { timeout: 10_000 });
    return undefined;
  });
  const post: Post = async (position, chain, body) =>
    Buffer.from((await nats.request(`json.${position}.${chain}`, Buffer.concat(body), { timeout: 10_000 })).data);
  return {
    floor: { name: 'NATS floor', run: floor, close: () => nats.close() },
    json: { name: 'NATS with JSON', run: webhookChain(post), close: () => nats.close() },
  };
}
