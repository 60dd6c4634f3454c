import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { Server, ServerCredentials, type ServerUnaryCall, type sendUnaryData } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';
import { answerWebhook, CHAINS, type ChainName } from '../hook-bodies.js';
import type { Endpoints } from './protocol.js';

/** The rivals' servers, for the hook at one position of each chain. */
export async function serveWebhooks(servers: string, position: number): Promise<Endpoints> {
  const http = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () =>
      response.end(answerWebhook(request.url?.slice(1) as ChainName, position, Buffer.concat(chunks).toString())),
    );
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');

  const grpc = new Server({ 'grpc.max_receive_message_length': -1, 'grpc.enable_channelz': 0 });
  const nats = await connect({ servers, noAsyncTraces: true });
  for (const chain of Object.keys(CHAINS) as ChainName[]) {
    const handle = ({ request }: ServerUnaryCall<string, string>, reply: sendUnaryData<string>) =>
      reply(null, answerWebhook(chain, position, request));
    grpc.register(`/bench.Hooks/${chain}`, handle, (json) => Buffer.from(json), String, 'unary');
    nats.subscribe(`json.${position}.${chain}`, {
      callback: (_error, message) => void message.respond(answerWebhook(chain, position, message.string())),
    });
  }
  nats.subscribe(`floor.${position}`, { callback: (_error, message) => void message.respond(message.data) });
  await nats.flush();

  const grpcPort = await promisify(grpc.bindAsync.bind(grpc))('127.0.0.1:0', ServerCredentials.createInsecure());
  return { httpPort: (http.address() as AddressInfo).port, grpcPort };
}
