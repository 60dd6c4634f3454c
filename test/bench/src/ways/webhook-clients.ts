import { credentials, Client as GrpcClient } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';
import { Pool } from 'undici';
import type { HookKind } from '../work/hook-bodies.js';

/** The rivals' transports. Each sends a request to one service, at the address that its server gave. */

export interface Client {
  post(kind: HookKind, body: Buffer): Promise<Buffer>;
  close(): unknown;
}

export const CLIENTS = {
  /** Keep-alive connections, and undici's lowest-level call, which makes no streams. */
  undici(address: string): Client {
    const pool = new Pool(`http://${address}`, { keepAliveTimeout: 600_000 });
    return {
      post: (kind, body) =>
        new Promise((resolve, reject) => {
          const chunks: Buffer[] = [];
          pool.dispatch(
            { path: `/${kind}`, method: 'POST', body },
            {
              onRequestStart() {},
              onResponseData: (_controller, chunk) => void chunks.push(chunk),
              onResponseEnd: () => resolve(Buffer.concat(chunks)),
              onResponseError: (_controller, error) => reject(error),
            },
          );
        }),
      close: () => pool.close(),
    };
  },

  fetch: (address: string): Client => ({
    async post(kind, body) {
      const response = await fetch(`http://${address}/${kind}`, { method: 'POST', body });
      return Buffer.from(await response.arrayBuffer());
    },
    close() {},
  }),

  gRPC(address: string): Client {
    const options = { 'grpc.enable_channelz': 0, 'grpc.enable_retries': 0 };
    const client = new GrpcClient(address, credentials.createInsecure(), options);
    const asIs = (bytes: Buffer) => bytes;
    return {
      post: (kind, body) =>
        new Promise((resolve, reject) => {
          client.makeUnaryRequest(`/bench.Hooks/${kind}`, asIs, asIs, body, (error, reply) =>
            reply ? resolve(reply) : reject(error),
          );
        }),
      close: () => client.close(),
    };
  },
};

/** The floor for any bus on NATS: 512 bytes to each subject in turn and back, with no encoding and no hook. */
export async function connectEchoes(servers: string, subjects: readonly string[]) {
  const nats = await connect({ servers, noAsyncTraces: true });
  const payload = Buffer.alloc(512, 'x');
  return {
    async pass() {
      for (const subject of subjects) await nats.request(subject, payload, { timeout: 30_000 });
    },
    close: () => nats.close(),
  };
}
