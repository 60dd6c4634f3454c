import { credentials, Metadata, makeGenericClientConstructor } from '@grpc/grpc-js';
import { service as healthService } from 'grpc-health-check';
import { AgentServiceClient } from 'hookbus/proto/agent';

const HealthClient = makeGenericClientConstructor(healthService as never, 'grpc.health.v1.Health');

/** Reads a stream to its end, and resolves with what it held, as `{ $case, value }`, and how it failed. */
export async function collect(call) {
  const events = [];
  let error;
  call.on('data', ({ event, part }) => events.push(event ?? part)).on('error', (failure) => (error = failure));
  await new Promise((resolve) => call.on('end', resolve));
  const all = (kind) => events.filter(({ $case }) => $case === kind).map(({ value }) => value);
  return {
    events,
    error,
    all,
    started: all('started')[0],
    result: all('result')[0],
    trailers: error?.metadata.getMap(),
  };
}

/** The generated client, with the fields that a request may leave out filled in. The caller closes it. */
export function connect(address, { headers = {}, channel = credentials.createInsecure() } = {}) {
  const options = { 'grpc.max_receive_message_length': -1, 'grpc.use_local_subchannel_pool': 1 };
  const grpc = new AgentServiceClient(address, channel, { ...options, 'grpc.ssl_target_name_override': 'localhost' });
  const sent = (more = {}) => Metadata.fromHttp2Headers({ ...headers, ...more });
  const health = new HealthClient(address, credentials.createInsecure(), { channelOverride: grpc.getChannel() });
  const unary = (client, method, request) =>
    new Promise((resolve, reject) =>
      client[method](request, sent(), (error, reply) => (error ? reject(error) : resolve(reply))),
    );
  const start = (request, { metadata = {}, deadline } = {}) =>
    grpc.invoke({ prompt: '', content: [], sessionId: '', attributes: {}, ...request }, sent(metadata), { deadline });
  return {
    start,
    invoke: (request, options) => collect(start(request, options)),
    resume: (request) => collect(grpc.resume({ answers: [], attributes: {}, ...request }, sent())),
    get: (sessionId) => collect(grpc.getSession({ sessionId, omitTranscript: false }, sent())),
    list: (request) => unary(grpc, 'listSessions', { pageSize: 0, pageToken: '', ...request }),
    delete: (sessionId) => unary(grpc, 'deleteSession', { sessionId }),
    health: async (service = '') => (await unary(health, 'check', { service })).status,
    close: () => grpc.close(),
  };
}

export function approval(interruptId) {
  return { interruptId, value: { $case: 'json', value: 'true' } };
}

/** A transcript's messages, each as its text or JSON. */
export function lines(stored) {
  return stored.all('message').map(({ content }) => content.map(({ kind }) => kind.value).join(' '));
}
