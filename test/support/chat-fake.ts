import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

/**
 * A stand-in for a chat completions server. By the model's name, it behaves as OpenAI, DeepSeek, Gemini, Kimi or a
 * text-only model on vLLM is documented or reported to, and refuses what they refuse.
 */

// It reads whatever a client sent, valid or not.
type Json = any;

interface Reply {
  reasoning?: string;
  text?: string;
  toolUses?: { name: string; input?: object }[];
}

export interface ChatFake {
  baseURL: string;
  /** The body of each request, refused ones too. */
  requests: Json[];
  /** Why each refused request was refused. */
  refusals: string[];
  stop: () => void;
}

export const THOUGHT_SIGNATURE = 'Q2lRQlZLaGM3';

/** Gives the replies in order. A refused request uses none up. */
export async function startChatFake(replies: (string | Reply)[]): Promise<ChatFake> {
  const requests: Json[] = [];
  const refusals: string[] = [];
  let played = 0;

  const server = createServer(async (request, response) => {
    const body: Json = await json(request);
    requests.push(body);
    const [problem] = problemsIn(body);
    const reply = problem ? undefined : replies[played++];
    if (reply === undefined) {
      refusals.push(problem ?? 'The fake has no replies left.');
      response.writeHead(400, { 'content-type': 'application/json' });
      response.end(JSON.stringify(errorBody(body.model, refusals.at(-1))));
      return;
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const chunks = chunksOf(body, typeof reply === 'string' ? { text: reply } : reply);
    response.end(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { baseURL, requests, refusals, stop: () => server.close().closeAllConnections() };
}

function errorBody(model: string, message: string | undefined): unknown {
  if (/gemini/.test(model)) return [{ error: { code: 400, message, status: 'INVALID_ARGUMENT' } }];
  if (/vllm/.test(model)) return { object: 'error', message, code: 400 };
  return { error: { message, type: 'invalid_request_error' } };
}

const callsIn = (messages: Json[]): Json[] => messages.flatMap((message) => message.tool_calls ?? []);

function chunksOf({ model, messages }: Json, { reasoning = '', text = '', toolUses = [] }: Reply): object[] {
  const pieces = (whole: string) => whole.match(/.{1,8}/gsu) ?? [];
  const calls = toolUses.map(({ name, input = {} }, index) => {
    const number = callsIn(messages).length + index;
    const isSigned = /gemini/.test(model) && index === 0;
    return {
      index,
      id: /kimi/.test(model) ? `functions.${name}:${number}` : `call_n${number}`,
      function: { name, arguments: JSON.stringify(input) },
      ...(isSigned && { extra_content: { google: { thought_signature: THOUGHT_SIGNATURE } } }),
    };
  });
  const deltas = [
    ...pieces(reasoning).map((piece) => ({ [/vllm/.test(model) ? 'reasoning' : 'reasoning_content']: piece })),
    ...pieces(text).map((content) => ({ content })),
    ...calls.map((call) => ({ tool_calls: [call] })),
  ];
  const usage = { prompt_tokens: 10, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 4 } };
  return [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' }], usage },
  ];
}

function* problemsIn({ model, messages, tools, reasoning_effort }: Json): Generator<string> {
  if (/gpt-5\.6/.test(model) && tools && reasoning_effort !== 'none') {
    yield `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions.`;
  }
  if (JSON.stringify(messages).length > 200_000) yield "This model's maximum context length is 50000 tokens.";
  const ids = callsIn(messages).map(({ id }) => id);
  if (new Set(ids).size < ids.length) yield 'Duplicate tool call id in assistant message.';

  let open: string[] = [];
  for (const [index, message] of messages.entries()) {
    const { role, tool_call_id } = message;
    if (role === 'tool' && !open.includes(tool_call_id)) yield "A 'tool' message must answer a preceding 'tool_calls'.";
    if (role !== 'tool' && open.length > 0) yield "A message with 'tool_calls' must be followed by tool messages.";
    if (role !== 'tool' && role === messages[index - 1]?.role) yield 'Conversation roles must alternate.';
    open = role === 'tool' ? open.filter((id) => id !== tool_call_id) : callsIn([message]).map(({ id }) => id);
    yield* problemsInContent(model, message);
    if (role === 'assistant') yield* problemsInReply(model, message);
  }
}

function* problemsInContent(model: string, { role, content, tool_calls }: Json): Generator<string> {
  if (content.length === 0 && !tool_calls) yield `The message with role '${role}' must not be empty.`;
  for (const part of typeof content === 'string' ? [{ text: content }] : content) {
    if (/\p{Surrogate}/u.test(part.text ?? '')) yield "'utf-8' codec can't encode character: surrogates not allowed.";
    if (part.text?.includes('forbidden topic')) yield "The prompt triggered the provider's content management policy.";
    const url: string | undefined = part.image_url?.url ?? part.file?.file_data;
    if (url === undefined) continue;
    if (role !== 'user') yield "Image URLs are only allowed for messages with role 'user'.";
    if (/deepseek|vllm/.test(model)) yield `unknown variant \`${part.type}\`, expected \`text\``;
    const [, data] = /^data:(?:image\/(?:png|jpeg|gif|webp)|application\/pdf);base64,(.+)$/.exec(url) ?? [];
    // Gemini doesn't say what is wrong.
    const said = /gemini/.test(model) ? 'Request contains an invalid argument.' : 'You uploaded an unsupported file.';
    if (!data || Buffer.from(data, 'base64').includes('corrupt')) yield said;
  }
}

function* problemsInReply(model: string, message: Json): Generator<string> {
  const calls = callsIn([message]);
  if (/deepseek|kimi/.test(model) && calls.length > 0 && !message.reasoning_content) {
    yield 'The `reasoning_content` in the thinking mode must be passed back to the API.';
  }
  if (/vllm/.test(model) && 'reasoning_content' in message) yield "property 'reasoning_content' is unsupported";
  for (const [index, { id, function: called, extra_content }] of calls.entries()) {
    if (!/^[\w-]{1,64}$/.test(called.name)) yield "Invalid 'function.name': string does not match pattern.";
    if (!(/kimi/.test(model) ? /^functions\.[\w-]+:\d+$/ : /^[\w-]{1,40}$/).test(id)) yield 'Invalid tool call id.';
    if (/mistral/.test(model) && !/^(call_n\d+|[a-zA-Z0-9]{9})$/.test(id))
      yield 'Tool call id must have a length of 9.';
    const signature = extra_content?.google?.thought_signature;
    if (!/gemini/.test(model)) {
      if (extra_content) yield "Unknown parameter: 'tool_calls.extra_content'.";
    } else if (index === 0 && ![THOUGHT_SIGNATURE, 'skip_thought_signature_validator'].includes(signature)) {
      yield 'Function call is missing a thought_signature in functionCall parts.';
    }
  }
}
