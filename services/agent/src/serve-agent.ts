import { Server } from '@grpc/grpc-js';
import type { Bus, Logger } from 'hookbus/bus';
import { settleWithin } from 'hookbus/internal/async';
import { checkSetup } from 'hookbus/internal/setup';
import { type AgentServiceServer, AgentServiceService } from 'hookbus/proto/agent';
import { z } from 'zod';
import { Calls } from './calls/calls.js';
import { Conversations } from './conversations.js';
import { type AgentDefinition, AgentTemplate, openDefinition } from './definition.js';
import { addHealth } from './health.js';
import { listen } from './listen.js';
import { Invocations } from './methods/invocations.js';
import { StoredSessions } from './methods/stored-sessions.js';
import { addReflection } from './reflection.js';
import { Approvers } from './security/approvers.js';
import { authentication } from './security/authenticate.js';
import { checkSecurity, type SecurityOptions, securityShape } from './security/options.js';
import { readCredentials } from './security/tls.js';
import { counted, withFieldLimit } from './wire/request-limits.js';

export interface ServeOptions extends SecurityOptions {
  /** The default is `127.0.0.1`. Off loopback it needs TLS and authentication, or `behindProxy`. */
  readonly host?: string;
  /** The default is 50051. 0 takes a free one. */
  readonly port?: number;
  /** Binds every invocation. It stays the caller's to close. */
  readonly bus?: Bus;
  /** Whether conversations are stored. The default is to store them if there is a bus. */
  readonly sessions?: boolean;
  /** How long `close()` lets calls finish before it aborts them. The default is 20,000. */
  readonly drainMs?: number;
  readonly logger?: Logger;
}

export interface AgentServer {
  /** As host:port. */
  readonly address: string;
  /** False while NATS is away, and once it is closing. */
  readonly ready: boolean;
  /** Refuses new calls, lets the others finish, and stops listening. */
  close(): Promise<void>;
}

// Strict, because a misspelt "bus" would leave the agent unguarded.
const optionsSchema = z.strictObject({
  host: z.string().min(1).optional(),
  port: z.int().min(0).max(65_535).optional(),
  bus: z
    .custom((bus) => typeof (bus as Bus | null)?.open === 'function', 'expected what connectBus() resolves with')
    .optional(),
  sessions: z.boolean().optional(),
  drainMs: z.int32().nonnegative().optional(),
  logger: z.unknown().optional(),
  ...securityShape,
});

const CHANNEL_OPTIONS = {
  // Room for a prompt of 32 MiB whose bytes are in base64.
  'grpc.max_receive_message_length': 48 * 1024 * 1024,
  // Finds callers that vanished without hanging up.
  'grpc.keepalive_time_ms': 60_000,
};
const HEALTH_POLL_MS = 100;
/** For the After events of invocations that had to be aborted. */
const UNWIND_MS = 3000;
/** For the last bytes to leave. A health watch never ends by itself. */
const DISCONNECT_MS = 1000;

/** Serves an agent as `hookbus.v1.AgentService`. Resolves once it is listening. */
export async function serveAgent(
  definition: AgentDefinition | AgentTemplate,
  options: ServeOptions = {},
): Promise<AgentServer> {
  checkSetup("The agent service's configuration", optionsSchema, options as unknown);
  const { host = '127.0.0.1', port = 50051, drainMs = 20_000, logger } = options;
  checkSecurity(host, options);
  const credentials = await readCredentials(options.tls);
  const interceptors = [await authentication(options, logger)];
  const template = definition instanceof AgentTemplate ? definition : await openDefinition(definition);
  const conversations = new Conversations(template, options);
  const calls = new Calls(logger);

  const server = new Server({ ...CHANNEL_OPTIONS, interceptors });
  server.addService(
    withFieldLimit(AgentServiceService),
    handlers(conversations, calls, new Approvers(options.approvers)),
  );
  addReflection(server);
  const setServing = addHealth(server);
  const isReady = () => conversations.reachable && !calls.draining;
  const updateHealth = () => setServing(isReady());
  updateHealth();

  const address = await listen(server, host, port, credentials);
  const healthTimer = setInterval(updateHealth, HEALTH_POLL_MS);

  // It keeps listening while it drains, so that health checks get an answer.
  async function close(): Promise<void> {
    const drained = calls.drain();
    clearInterval(healthTimer);
    updateHealth();
    await settleWithin(drainMs, drained);
    calls.abortAll();
    await settleWithin(UNWIND_MS, drained);
    await settleWithin(DISCONNECT_MS, new Promise((resolve) => server.tryShutdown(resolve)));
    server.forceShutdown();
  }

  let closing: Promise<void> | undefined;
  return {
    address,
    get ready() {
      return isReady();
    },
    close: () => (closing ??= close()),
  };
}

function handlers(conversations: Conversations, calls: Calls, approvers: Approvers): AgentServiceServer {
  const invocations = new Invocations(conversations, approvers);
  const sessions = new StoredSessions(conversations, invocations, approvers);
  return {
    invoke: calls.streaming(counted(invocations.invoke)),
    resume: calls.streaming(counted(invocations.resume)),
    getSession: calls.streaming(counted(sessions.get)),
    listSessions: calls.unary(counted(sessions.list)),
    deleteSession: calls.unary(counted(sessions.delete)),
  };
}
