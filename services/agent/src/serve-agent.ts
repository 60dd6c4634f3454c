import type { Bus, Logger } from 'hookbus/bus';
import { Calls, type Listener, portSchema, readAccess, shutDown } from 'hookbus/internal/serving';
import { checkSetup, retentionSchema } from 'hookbus/internal/setup';
import { z } from 'zod';
import { Conversations } from './conversations.js';
import { type AgentDefinition, AgentTemplate, openDefinition } from './definition.js';
import { serveAgentGrpc } from './grpc/serve-grpc.js';
import type { Api } from './methods/api.js';
import { Invocations } from './methods/invocations.js';
import { StoredSessions } from './methods/stored-sessions.js';
import { Approvers } from './security/approvers.js';
import { checkSecurity, type SecurityOptions, securityShape } from './security/options.js';
import type { Service } from './service.js';

export interface ServeOptions extends SecurityOptions {
  /** The default is `127.0.0.1`. Off loopback it needs TLS and authentication, or `behindProxy`. */
  readonly host?: string;
  /** For gRPC. The default is 50051. 0 takes a free one. */
  readonly port?: number;
  /** Binds every invocation. It stays the caller's to close. */
  readonly bus?: Bus;
  /** Whether conversations are stored. The default is to store them if there is a bus. */
  readonly sessions?: boolean;
  /** The caller's attributes to store with a conversation, by which it can be listed and erased. */
  readonly sessionAttributes?: readonly string[];
  /** How long this agent's conversations outlast their last turn, such as `90d`. By default for ever. */
  readonly keepSessions?: string;
  /** How long `close()` lets calls finish before it aborts them. The default is 20,000. */
  readonly drainMs?: number;
  readonly logger?: Logger;
}

export interface AgentServer {
  /** Where gRPC listens, as host:port. */
  readonly address: string;
  /** Such as `http://127.0.0.1:8787`, if there is an `httpPort`. */
  readonly httpUrl: string | undefined;
  /** False while NATS is away, and once it is closing. */
  readonly ready: boolean;
  /** Refuses new calls, lets the others finish, and stops listening. */
  close(): Promise<void>;
}

// Strict, because a misspelt "bus" would leave the agent unguarded.
const optionsSchema = z.strictObject({
  host: z.string().min(1).optional(),
  port: portSchema.optional(),
  bus: z
    .custom((bus) => typeof (bus as Bus | null)?.open === 'function', 'expected what connectBus() resolves with')
    .optional(),
  sessions: z.boolean().optional(),
  sessionAttributes: z.array(z.string().min(1).max(64)).max(16).optional(),
  keepSessions: retentionSchema.optional(),
  drainMs: z.int32().nonnegative().optional(),
  logger: z.unknown().optional(),
  ...securityShape,
});

/** Serves an agent as `hookbus.v1.AgentService`, and with `httpPort` as JSON too. Resolves once it is listening. */
export async function serveAgent(
  definition: AgentDefinition | AgentTemplate,
  options: ServeOptions = {},
): Promise<AgentServer> {
  checkSetup("The agent service's configuration", optionsSchema, options as unknown);
  const { host = '127.0.0.1', port = 50051, httpPort, allowOrigins = [], drainMs = 20_000 } = options;
  checkSecurity(host, options);
  const access = await readAccess('agent', options);
  const template = definition instanceof AgentTemplate ? definition : await openDefinition(definition);
  const conversations = new Conversations(template, options);
  const api = createApi(conversations, new Approvers(options.approvers));
  const calls = new Calls(access);
  const isReady = () => conversations.reachable && !calls.draining;
  const service: Service = { api, calls, access, isReady };

  const grpc = await serveAgentGrpc(service, port);
  let http: Listener | undefined;
  try {
    if (httpPort !== undefined) {
      const { serveAgentHttp } = await import('./http/serve-http.js');
      http = await serveAgentHttp(service, httpPort, allowOrigins);
    }
  } catch (error) {
    grpc.destroy();
    throw error;
  }

  let closing: Promise<void> | undefined;
  return {
    address: grpc.address,
    httpUrl: http && `${access.tls ? 'https' : 'http'}://${http.address}`,
    get ready() {
      return isReady();
    },
    close: () => (closing ??= shutDown(calls, http ? [grpc, http] : [grpc], drainMs)),
  };
}

function createApi(conversations: Conversations, approvers: Approvers): Api {
  const invocations = new Invocations(conversations, approvers);
  const sessions = new StoredSessions(conversations, invocations, approvers);
  return {
    invoke: invocations.invoke,
    resume: invocations.resume,
    getSession: sessions.get,
    listSessions: sessions.list,
    deleteSession: sessions.delete,
  };
}
