import { credentials } from '@grpc/grpc-js';
import { serveHost } from 'hookbus/internal/gateway/host';
import { HostServiceClient } from 'hookbus/proto/host';
import { onTestFinished } from 'vitest';

export function connect(address: string): HostServiceClient {
  const client = new HostServiceClient(address, credentials.createInsecure(), {
    'grpc.max_receive_message_length': -1,
  });
  onTestFinished(() => client.close());
  return client;
}

/** A host service on a free port, until the test ends. */
export function startHost(
  { hooks, bus, maxAttempts, maxFollowUps, promptDuringPause, pendingWriters }: any,
  options = {},
) {
  const engine = { hooks, bus, maxAttempts, maxFollowUps, promptDuringPause, pendingWriters };
  const starting = serveHost(engine, { port: 0, drainMs: 0, ...options });
  onTestFinished(async () => (await starting).close());
  return starting;
}
