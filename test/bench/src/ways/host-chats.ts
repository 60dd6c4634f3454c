import { randomUUID } from 'node:crypto';
import type { Message, ToolSpec } from 'hookbus';
import type { Conversation, Host, ModelReply } from 'hookbus/host';
import type { HostServiceClient, MessageList, StepsRequest, StepsResponse } from 'hookbus/proto/host';
import { prose } from '../work/prose.js';

/** One loop, on the engine in this process and on the host API. A turn resolves with the system prompt that the model last got. */

const MESSAGE_BYTES = 1000;
const MODEL = { modelId: 'instant', systemPrompt: 'You are a careful analyst.' };
const SPECS: ToolSpec[] = [{ name: 'run_sql', description: 'The run_sql tool.', inputSchema: { type: 'object' } }];

const says = (role: Message['role'], seed: number): Message => ({
  role,
  content: [{ text: prose(seed, MESSAGE_BYTES) }],
});
const historyOf = (length: number) =>
  Array.from({ length }, (_, index) => says(index % 2 ? 'assistant' : 'user', index));
const rows = (turn: number) => says('user', 20_000 + turn).content;

function replyTo(messages: readonly Message[]): ModelReply {
  if (messages.at(-1)?.content[0]?.toolResult)
    return { message: says('assistant', messages.length), stopReason: 'end_turn' };
  const toolUse = { toolUseId: randomUUID(), name: 'run_sql', input: { sql: 'SELECT 1' } };
  return { message: { role: 'assistant', content: [{ toolUse }] }, stopReason: 'tool_use' };
}

export function chatInProcess(host: Host, length: number) {
  const conversation: Conversation = { history: historyOf(length) };
  const sessionId = randomUUID();
  const tools = new Map([['run_sql', {}]]);
  return async (turn: number): Promise<string | undefined> => {
    let systemPrompt: string | undefined;
    const invocation = await host.begin({ sessionId }, { conversation });
    await invocation.input([says('user', 10_000 + turn)]);
    while (!invocation.result) {
      if (invocation.wantsTools) await (await invocation.tools(tools)).run(async () => rows(turn));
      else {
        const step = await invocation.model({ ...MODEL, toolSpecs: SPECS });
        if (step.type !== 'proceed') break;
        await step.run(async (input) => {
          systemPrompt = input.systemPrompt;
          return replyTo(input.messages);
        });
      }
    }
    await invocation.end();
    return systemPrompt;
  };
}

export function chatOverGrpc(client: HostServiceClient, length: number, { bookmarks }: { bookmarks: boolean }) {
  let history = historyOf(length);
  let bookmark = '';
  const begin = {
    agent: '',
    sessionId: randomUUID(),
    invocationId: '',
    identity: '',
    attributes: '',
    invocationState: '',
    answers: '',
    pause: '',
    state: '',
    streams: false,
    takesFollowUps: false,
    readOnly: {},
    modelId: '',
  };
  const expand = (list: MessageList | undefined): Message[] =>
    list?.pieces.flatMap(({ kind }) =>
      kind?.$case === 'kept'
        ? history.slice(kind.value.start, kind.value.start + kind.value.count)
        : (JSON.parse(kind?.value ?? '') as Message),
    ) ?? history;
  const whole = (): MessageList => ({
    pieces: history.map((message) => ({ kind: { $case: 'json', value: JSON.stringify(message) } })),
  });

  return async (turn: number): Promise<string | undefined> => {
    const stream = client.steps();
    const responses: AsyncIterator<StepsResponse> = stream[Symbol.asyncIterator]();
    async function ask(step: StepsRequest['step'], edit?: MessageList): Promise<StepsResponse> {
      stream.write({ id: 1, history: edit, step });
      const response = (await responses.next()).value as StepsResponse;
      if (response.kind?.$case === 'error') throw new Error(response.kind.value.message);
      history = expand(response.history);
      return response;
    }

    let systemPrompt: string | undefined;
    const input = [JSON.stringify(says('user', 10_000 + turn))];
    let last = await ask({ $case: 'begin', value: { ...begin, input, bookmark } }, bookmark ? undefined : whole());
    while (!last.over) {
      if (last.wantsTools) {
        const { kind } = await ask({
          $case: 'tools',
          value: { names: ['run_sql'], parsing: [], finished: [], skip: false },
        });
        const [toolUseId = ''] = kind?.$case === 'batch' ? kind.value.toolUseIds : [];
        const outcome = { content: JSON.stringify(rows(turn)), error: undefined };
        await ask({ $case: 'call', value: { toolUseId, report: undefined } });
        await ask({ $case: 'call', value: { toolUseId, report: { $case: 'outcome', value: outcome } } });
        last = await ask({ $case: 'endTools', value: { results: '' } });
      } else {
        const { kind } = await ask({
          $case: 'model',
          value: { ...MODEL, toolSpecs: JSON.stringify(SPECS), messages: undefined },
        });
        if (kind?.$case !== 'modelInput') break;
        systemPrompt = kind.value.systemPrompt;
        const reply = JSON.stringify(replyTo(expand(kind.value.messages)));
        last = await ask({ $case: 'settleModel', value: { outcome: { $case: 'reply', value: reply }, defer: false } });
      }
    }
    const { kind } = await ask({ $case: 'end', value: { reason: undefined } });
    if (bookmarks && kind?.$case === 'ended') bookmark = kind.value.bookmark;
    stream.end();
    return systemPrompt;
  };
}
