import { once } from 'node:events';
import { createServer, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { EventStreamCodec } from '@smithy/core/event-streams';

/** A stand-in for Bedrock's ConverseStream over HTTP/2. It refuses what Bedrock is documented or reported to refuse. */

// It reads whatever a client sent, valid or not.
type Json = any;

/** `{ messageStop: { … } }`, or an error inside the stream: `{ throttlingException: { message } }`. */
type StreamEvent = Record<string, object>;

type Reply =
  | string
  /** An input that is a string is sent as it is, as the model's JSON text. */
  | { text?: string; toolUses?: { name: string; input?: object | string; toolUseId?: string }[]; stopReason?: string }
  /** Exactly these events. Then the stream ends, or stays open and silent, or its connection is dropped. */
  | { events: StreamEvent[]; ending?: 'end' | 'stall' | 'drop' }
  | { error: { status: number; type: string; message: string } };

export type BedrockReply = Reply | ((request: Json) => Reply | Promise<Reply>);

export interface BedrockFake {
  /** For `clientConfig.endpoint` or `AWS_ENDPOINT_URL_BEDROCK_RUNTIME`. */
  url: string;
  /** The body of each request, refused ones too, with its `modelId`. */
  requests: Json[];
  openConnections: () => number;
  stop: () => Promise<void>;
}

/** Gives the replies in order. A refused request uses none up. */
export async function startBedrockFake(replies: BedrockReply[]): Promise<BedrockFake> {
  const requests: Json[] = [];
  const sockets = new Set<Socket>();
  let played = 0;

  async function replyTo(stream: ServerHttp2Stream, path: string): Promise<Reply> {
    const modelId = /^\/model\/([^/]+)\/converse-stream$/.exec(path)?.[1];
    if (!modelId) return { error: { status: 404, type: 'UnknownOperationException', message: path } };
    const body = await json(stream.iterator({ destroyOnReturn: false }));
    const request = { modelId: decodeURIComponent(modelId), ...(body as object) };
    requests.push(request);
    const [problem] = problemsIn(request);
    if (problem) return invalid(problem);
    const reply = replies[played++] ?? invalid('The fake has no replies left.');
    return typeof reply === 'function' ? reply(request) : reply;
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

function eventsOf({ text = '', toolUses = [], stopReason }: Json, turn: number): StreamEvent[] {
  const events: StreamEvent[] = [{ messageStart: { role: 'assistant' } }];
  let contentBlockIndex = 0;
  function addBlock(deltas: object[], start?: object) {
    if (start) events.push({ contentBlockStart: { contentBlockIndex, start } });
    for (const delta of deltas) events.push({ contentBlockDelta: { contentBlockIndex, delta } });
    events.push({ contentBlockStop: { contentBlockIndex: contentBlockIndex++ } });
  }
  const pieces = (whole: string) => whole.match(/.{1,8}/gsu) ?? [];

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

const LEGAL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;
const LEGAL_DOCUMENT_NAME = /^[a-zA-Z0-9()[\]-]+( [a-zA-Z0-9()[\]-]+)*$/;

const isObject = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
const hasRepeats = (items: unknown[]) => new Set(items).size < items.length;
const pick = (blocks: Json[] | undefined, key: string): Json[] => (blocks ?? []).flatMap((block) => block[key] ?? []);
const idsOf = (message: Json, key: string) => pick(message?.content, key).map((part) => part.toolUseId as string);

function* problemsIn({ modelId, messages = [], system = [], toolConfig }: Json): Generator<string> {
  if (messages[0]?.role !== 'user') yield 'A conversation must start with a user message.';
  if (messages.at(-1)?.role !== 'user') yield 'A conversation must end with a user message.';
  for (const [index, message] of messages.entries()) yield* problemsInMessage(message, messages[index - 1]);

  const blocks = pick(messages, 'content');
  const calls = pick(blocks, 'toolUse');
  const results = pick(blocks, 'toolResult');
  const everyBlock = [...system, ...blocks, ...pick(results, 'content')];
  if (everyBlock.some((block) => Object.keys(block).length !== 1)) yield 'A content block must set exactly one key.';
  if (everyBlock.some((block) => block.text?.trim() === '')) yield 'The text field is blank.';

  if (calls.length > 0 && !toolConfig) yield 'The toolConfig field must be defined when using tool blocks.';
  if (hasRepeats(calls.map((call) => call.toolUseId))) yield 'toolUse ids must be unique.';
  for (const { toolUseId, name, input } of calls) {
    if (!LEGAL_NAME.test(name)) yield 'toolUse.name failed to satisfy its pattern.';
    if (!LEGAL_NAME.test(toolUseId)) yield 'toolUse.toolUseId failed to satisfy its pattern.';
    if (!isObject(input)) yield 'toolUse.input must be a JSON object.';
  }
  for (const { status, content } of results) {
    if (status && !/claude|nova/.test(modelId)) yield "This model doesn't support the status field.";
    if (status === 'error' && content.length === 0) yield 'Content cannot be empty when status is error.';
    if (content.some((block: Json) => 'json' in block && !isObject(block.json))) yield 'json must be a JSON object.';
  }

  const documentNames = pick(everyBlock, 'document').map((document) => document.name);
  if (!documentNames.every((name) => LEGAL_DOCUMENT_NAME.test(name))) yield 'The document name has illegal characters.';
  if (hasRepeats(documentNames)) yield "Messages can't contain duplicate document names.";

  const thoughts = pick(pick(blocks, 'reasoningContent'), 'reasoningText');
  if (/claude/.test(modelId) && thoughts.some((thought) => !thought.signature)) yield 'Reasoning needs its signature.';

  if (toolConfig?.tools.length === 0) yield 'toolConfig.tools must not be empty.';
  for (const { name, description, inputSchema } of pick(toolConfig?.tools, 'toolSpec')) {
    if (!LEGAL_NAME.test(name)) yield 'toolSpec.name failed to satisfy its pattern.';
    if (description === '') yield 'toolSpec.description must not be empty.';
    if (inputSchema.json.type !== 'object') yield 'inputSchema.json.type must be object.';
  }
}

function* problemsInMessage(message: Json, previous: Json): Generator<string> {
  const { role, content } = message;
  if (role === previous?.role) yield 'A conversation must alternate between user and assistant roles.';
  if (content.length === 0) yield 'The content field is empty.';
  const answered = idsOf(message, 'toolResult');
  if (answered.toSorted().join() !== idsOf(previous, 'toolUse').toSorted().join()) {
    yield 'Expected exactly one toolResult for each toolUse of the previous turn.';
  }
  if (!content.slice(0, answered.length).every((block: Json) => block.toolResult))
    yield 'Tool results must come first.';
  if (pick(content, 'document').length > 0 && pick(content, 'text').length === 0) {
    yield 'A text block must be included when using documents.';
  }
}
