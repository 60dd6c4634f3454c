import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { Server, ServerCredentials, type ServerUnaryCall, type sendUnaryData } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';

/** The rivals' servers. */

export interface Listener {
  readonly address: string;
  close(): unknown;
}

type Answer = (path: string, json: string) => string;

export async function serveHttp(answer: Answer): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => response.end(answer(request.url?.slice(1) ?? '', Buffer.concat(chunks).toString())));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}

export async function serveGrpc(paths: readonly string[], answer: Answer): Promise<Listener> {
  const server = new Server({ 'grpc.max_receive_message_length': -1, 'grpc.enable_channelz': 0 });
  for (const path of paths) {
    const handle = ({ request }: ServerUnaryCall<string, string>, reply: sendUnaryData<string>) =>
      reply(null, answer(path, request));
    server.register(`/bench.Hooks/${path}`, handle, (json) => Buffer.from(json), String, 'unary');
  }
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());
  return { address: `127.0.0.1:${port}`, close: () => server.forceShutdown() };
}

export async function serveEcho(servers: string, onRequest: () => void): Promise<Listener> {
  const nats = await connect({ servers, noAsyncTraces: true });
  const address = `echo.${randomUUID()}`;
  nats.subscribe(address, {
    callback(_error, message) {
      onRequest();
      message.respond(message.data);
    },
  });
  await nats.flush();
  return { address, close: () => nats.close() };
}
