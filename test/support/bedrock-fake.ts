import { once } from 'node:events';
import { createServer, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { EventStreamCodec } from '@smithy/core/event-streams';
import { type Json, problemsIn, signatureFor } from './bedrock-rules.js';

/** A stand-in for Bedrock's ConverseStream over HTTP/2. It refuses what Bedrock is documented or reported to refuse. */

/** `{ messageStop: { … } }`, or an error inside the stream: `{ throttlingException: { message } }`. */
type StreamEvent = Record<string, object>;

type Reply =
  | string
  /** An input that is a string is sent as it is, as the model's JSON text. Claude signs its reasoning. */
  | {
      reasoning?: string;
      text?: string;
      toolUses?: { name: string; input?: object | string; toolUseId?: string }[];
      stopReason?: string;
    }
  /** Exactly these events. Then the stream ends, or stays open and silent, or its connection is dropped. */
  | { events: StreamEvent[]; ending?: 'end' | 'stall' | 'drop' }
  | { error: { status: number; type: string; message: string } };

export type BedrockReply = Reply | ((request: Json) => Reply | Promise<Reply>);

export interface BedrockFake {
  /** For `clientConfig.endpoint` or `AWS_ENDPOINT_URL_BEDROCK_RUNTIME`. */
  url: string;
  /** The body of each request, refused ones too, with its `modelId`. */
  requests: Json[];
  /** Why each refused request was refused. */
  refusals: string[];
  openConnections: () => number;
  stop: () => Promise<void>;
}

/** Gives the replies in order. A refused request uses none up. */
export async function startBedrockFake(replies: BedrockReply[]): Promise<BedrockFake> {
  const requests: Json[] = [];
  const refusals: string[] = [];
  const sockets = new Set<Socket>();
  let played = 0;

  async function replyTo(stream: ServerHttp2Stream, path: string): Promise<Reply> {
    const modelId = /^\/model\/([^/]+)\/converse-stream$/.exec(path)?.[1];
    if (!modelId) return { error: { status: 404, type: 'UnknownOperationException', message: path } };
    const body = await json(stream.iterator({ destroyOnReturn: false }));
    const request = { modelId: decodeURIComponent(modelId), ...(body as object) };
    requests.push(request);
    const [problem] = problemsIn(request);
    if (problem) {
      refusals.push(problem);
      return invalid(problem);
    }
    const reply = replies[played++] ?? invalid('The fake has no replies left.');
    const given = typeof reply === 'function' ? await reply(request) : reply;
    const isSigned = typeof given === 'object' && 'reasoning' in given && /claude/.test(request.modelId);
    return isSigned ? Object.assign({ signature: signatureFor(request) }, given) : given;
  }

  const server = createServer();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
  });
  server.on('stream', async (stream, headers) => {
    // Clients hang up on purpose.
    stream.on('error', () => {});
    const reply = await replyTo(stream, headers[':path'] ?? '').catch((error) => invalid(String(error)));
    if (!stream.destroyed) send(stream, reply, played);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    refusals,
    openConnections: () => sockets.size,
    async stop() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

function invalid(message: string): Reply {
  return { error: { status: 400, type: 'ValidationException', message } };
}

function send(stream: ServerHttp2Stream, reply: Reply, turn: number): void {
  if (typeof reply === 'string') return send(stream, { text: reply }, turn);
  if ('error' in reply) {
    const { status, type, message } = reply.error;
    stream.respond({ ':status': status, 'content-type': 'application/json', 'x-amzn-errortype': type });
    stream.end(JSON.stringify({ message }));
    return;
  }
  const { events, ending = 'end' } = 'events' in reply ? reply : { events: eventsOf(reply, turn) };
  stream.respond({ ':status': 200, 'content-type': 'application/vnd.amazon.eventstream' });
  stream.write(Buffer.concat(events.map(frame)), () => ending === 'drop' && stream.session?.destroy());
  if (ending === 'end') stream.end();
}

function eventsOf({ reasoning, signature, text = '', toolUses = [], stopReason }: Json, turn: number): StreamEvent[] {
  const events: StreamEvent[] = [{ messageStart: { role: 'assistant' } }];
  let contentBlockIndex = 0;
  function addBlock(deltas: object[], start?: object) {
    if (start) events.push({ contentBlockStart: { contentBlockIndex, start } });
    for (const delta of deltas) events.push({ contentBlockDelta: { contentBlockIndex, delta } });
    events.push({ contentBlockStop: { contentBlockIndex: contentBlockIndex++ } });
  }
  const pieces = (whole: string) => whole.match(/.{1,8}/gsu) ?? [];

  if (reasoning) {
    const deltas = [...pieces(reasoning).map((piece) => ({ text: piece })), ...(signature ? [{ signature }] : [])];
    addBlock(deltas.map((reasoningContent) => ({ reasoningContent })));
  }
  if (text) addBlock(pieces(text).map((piece) => ({ text: piece })));
  for (const { name, input = {}, toolUseId = `tooluse_${turn}_${contentBlockIndex}` } of toolUses) {
    const deltas = pieces(typeof input === 'string' ? input : JSON.stringify(input));
    addBlock(
      deltas.map((piece) => ({ toolUse: { input: piece } })),
      { toolUse: { toolUseId, name } },
    );
  }
  return [
    ...events,
    { messageStop: { stopReason: stopReason ?? (toolUses.length > 0 ? 'tool_use' : 'end_turn') } },
    { metadata: { usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15 }, metrics: { latencyMs: 1 } } },
  ];
}

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function frame(event: StreamEvent): Uint8Array {
  const [type, body] = Object.entries(event)[0] as [string, object];
  const kind = type.endsWith('Exception') ? 'exception' : 'event';
  const header = (value: string) => ({ type: 'string' as const, value });
  return codec.encode({
    headers: {
      ':message-type': header(kind),
      [`:${kind}-type`]: header(type),
      ':content-type': header('application/json'),
    },
    body: Buffer.from(JSON.stringify(body)),
  });
}
