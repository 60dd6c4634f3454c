import { PassThrough } from 'node:stream';
import {
  type ClientReadableStream,
  connectivityState,
  logVerbosity,
  type ServiceError,
  setLogVerbosity,
} from '@grpc/grpc-js';
import * as wire from 'hookbus/proto/agent';
import { CallError, explainFailure } from './call-error.js';
import type { ClientFlags } from './credentials.js';
import { type Credentials, readCredentials, withProof } from './credentials.js';

const CONNECT_TIMEOUT_MS = 5000;
const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': -1,
  // Ends a call to an agent that has frozen.
  'grpc.keepalive_time_ms': 20_000,
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  'grpc.use_local_subchannel_pool': 1,
};

export interface CallLimits {
  readonly signal?: AbortSignal;
  /** In milliseconds since 1970. */
  readonly deadline?: number;
}

type Reply<T> = (error: ServiceError | null, response: T) => void;

if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);

/** Each call has its own connection, so a chat outlasts a restart of its agent. Calls fail with a `CallError`. */
export class AgentClient {
  readonly address: string;

  static async for(flags: ClientFlags): Promise<AgentClient> {
    return new AgentClient(flags, await readCredentials(flags));
  }

  private constructor(
    readonly flags: ClientFlags,
    private readonly credentials: Credentials,
  ) {
    this.address = flags.address;
  }

  /** A client that calls as someone else: it sends the headers that prove who they are, and no token of its own. */
  onBehalfOf(proof: Readonly<Record<string, string>>): AgentClient {
    return new AgentClient(this.flags, withProof(this.credentials, this.address, proof));
  }

  /** Fails unless something speaks gRPC at the address. */
  async check(): Promise<void> {
    (await this.#connect()).close();
  }

  invoke(request: wire.InvokeRequest, limits: CallLimits): AsyncIterable<wire.InvokeResponse> {
    return this.#stream((client, options) => client.invoke(request, this.credentials.metadata, options), limits);
  }

  resume(request: wire.ResumeRequest, limits: CallLimits): AsyncIterable<wire.ResumeResponse> {
    return this.#stream((client, options) => client.resume(request, this.credentials.metadata, options), limits);
  }

  getSession(request: wire.GetSessionRequest, limits: CallLimits = {}): AsyncIterable<wire.GetSessionResponse> {
    return this.#stream((client, options) => client.getSession(request, this.credentials.metadata, options), limits);
  }

  listSessions(
    request: wire.ListSessionsRequest,
    { deadline }: Pick<CallLimits, 'deadline'> = {},
  ): Promise<wire.ListSessionsResponse> {
    return this.#unary((client, reply) => client.listSessions(request, this.credentials.metadata, { deadline }, reply));
  }

  deleteSession(request: wire.DeleteSessionRequest): Promise<wire.DeleteSessionResponse> {
    return this.#unary((client, reply) => client.deleteSession(request, this.credentials.metadata, reply));
  }

  async *#stream<T>(
    start: (client: wire.AgentServiceClient, options: { deadline?: number }) => ClientReadableStream<T>,
    { signal, deadline }: CallLimits,
  ): AsyncGenerator<T> {
    const client = await this.#connect();
    if (signal?.aborted) client.close();
    signal?.throwIfAborted();
    const call = start(client, { deadline });
    // Iterating the call itself would drop what had arrived, unread, before an error.
    let failure: ServiceError | undefined;
    call.on('error', (error: ServiceError) => (failure = error));
    const cancel = () => call.cancel();
    signal?.addEventListener('abort', cancel);
    try {
      const responses = new PassThrough({ objectMode: true });
      const ended = new Promise((resolve) => call.once('status', resolve));
      yield* call.pipe(responses) as AsyncIterable<T>;
      await ended;
      if (failure) throw explainFailure(failure, this.address);
    } finally {
      signal?.removeEventListener('abort', cancel);
      cancel();
      client.close();
    }
  }

  async #unary<T>(start: (client: wire.AgentServiceClient, reply: Reply<T>) => unknown): Promise<T> {
    const client = await this.#connect();
    return new Promise<T>((resolve, reject) => {
      start(client, (error, response) => (error ? reject(explainFailure(error, this.address)) : resolve(response)));
    }).finally(() => client.close());
  }

  /** `waitForReady` would sit out its deadline when the connection is refused. */
  async #connect(): Promise<wire.AgentServiceClient> {
    const { secure, channel: credentials, channelOptions } = this.credentials;
    const client = new wire.AgentServiceClient(`dns:${this.address}`, credentials, {
      ...CHANNEL_OPTIONS,
      ...channelOptions,
    });
    const channel = client.getChannel();
    const deadline = Date.now() + CONNECT_TIMEOUT_MS;
    for (;;) {
      const state = channel.getConnectivityState(true);
      if (state === connectivityState.READY) return client;
      if (state === connectivityState.TRANSIENT_FAILURE || Date.now() >= deadline) break;
      await new Promise((resolve) => channel.watchConnectivityState(state, deadline, resolve));
    }
    client.close();
    const advice = 'Start one with "hookbus agent FILE", or give its address with --address.';
    const tls = secure
      ? 'If one runs, check that it uses TLS, with a certificate for that host from --ca.'
      : 'If it uses TLS, add --tls or --ca.';
    throw new CallError('unreachable', `No agent answers at ${this.address}. ${advice} ${tls}`);
  }
}
