import { randomUUID } from 'node:crypto';
import type { Message } from 'hookbus';
import type { AgentOptions } from 'hookbus/agent';
import { untilAborted } from 'hookbus/internal/async';
import { fromPlainJson, toPlainJson } from 'hookbus/internal/values';
import type { HostServiceClient, MessageList, StepsResponse } from 'hookbus/proto/host';
import { parseCall } from '../../libs/host/src/approvals/tool-input.js';
import { one, StepsStream, toError, toStepError } from './client.js';
import { contentOf, streamOf } from './subject.js';

const read = (json: string): any => (json ? fromPlainJson(json, Infinity) : undefined);
const write = (value: unknown) => (value === undefined ? '' : toPlainJson(value));

/** A loop on the host API, as one in another language would be written. It decides nothing. */
export class GrpcAgent {
  messages: Message[];
  held = { pause: '', state: '', bookmark: '' };
  /** By the latest turn. */
  sentBytes = 0;
  readonly #sessionId: string;

  constructor(
    public client: HostServiceClient | Promise<HostServiceClient>,
    private readonly options: AgentOptions,
    private readonly headers?: Record<string, string>,
  ) {
    this.messages = [...(options.messages ?? [])];
    this.#sessionId = options.sessionId ?? randomUUID();
  }

  invoke(prompt, options: any = {}, onProgress?) {
    return this.#send({ input: [write({ role: 'user', content: contentOf(prompt) })] }, options, onProgress);
  }

  resume(answers, options = {}) {
    return this.#send({ answers: write(answers) }, options);
  }

  stream(prompt, options: any = {}) {
    return streamOf((signal, onProgress) => this.invoke(prompt, { ...options, signal }, onProgress), options.signal);
  }

  async #send(
    fields,
    { signal = new AbortController().signal, identity = '', attributes, invocationState }: any,
    onProgress?,
  ) {
    signal.throwIfAborted();
    const stream = new StepsStream(await this.client, this.headers);
    const turn = new Turn(stream, this, this.options, signal, onProgress);
    const { name = '' } = this.options;
    const begin = {
      ...fields,
      agent: name,
      sessionId: this.#sessionId,
      identity,
      takesFollowUps: true,
      streams: !!onProgress,
    };
    Object.assign(begin, { attributes: write(attributes), invocationState: write(invocationState) });
    const whole = () => ({ pieces: this.messages.map((message) => ({ kind: one('json', write(message)) })) });
    const open = async () => {
      const first = await stream.ask('begin', { ...begin, ...this.held }, this.held.bookmark ? undefined : whole());
      const lost = first.kind?.value.code === 'not_found';
      return lost ? stream.ask('begin', { ...begin, ...this.held, bookmark: '' }, whole()) : first;
    };
    try {
      let ended = await turn.run(open());
      while (ended.follows) ended = await turn.run(stream.ask('followUp'));
      return read(ended.outcome.value);
    } finally {
      this.sentBytes = stream.sentBytes;
      stream.call.end();
    }
  }
}

class Turn {
  #stopModel = new AbortController();
  /** What the schemas made, by its JSON form. */
  readonly #parsed = new Map<string, unknown>();

  constructor(
    private readonly stream: StepsStream,
    private readonly agent: GrpcAgent,
    private readonly options: AgentOptions,
    private readonly signal: AbortSignal,
    private readonly onProgress?,
  ) {
    stream.onResponse = (response) => this.#follow(response);
  }

  async run(opening: Promise<StepsResponse>) {
    let own;
    let reason;
    try {
      let last = await this.#checked(opening);
      while (!last.over) last = await (last.wantsTools ? this.#tools() : this.#model());
    } catch (error: any) {
      if (error.metadata) throw error;
      own = error;
      reason = this.signal.aborted ? one('abort', true) : one('error', toStepError(error));
    }
    const ended = (await this.stream.ask('end', { reason })).kind.value;
    this.agent.held.bookmark = ended.bookmark;
    if (ended.outcome.$case === 'error') throw own ?? toError(ended.outcome.value);
    return ended;
  }

  async #checked(asking: Promise<any>) {
    const response = await untilAborted(this.signal, asking);
    if (response.kind?.$case === 'error') throw toError(response.kind.value);
    return response;
  }

  #ask(step: string, fields?: object) {
    this.signal.throwIfAborted();
    return this.#checked(this.stream.ask(step, fields));
  }

  async #model() {
    const { model, systemPrompt, tools = [] } = this.options;
    const specs = write(tools.map(({ spec }) => spec));
    const { modelId, contextWindow } = model;
    this.#stopModel = new AbortController();
    const allowed = await this.#ask('model', { modelId, contextWindow, systemPrompt, toolSpecs: specs });
    if (!allowed.kind) return allowed;
    const input = allowed.kind.value;
    const request = {
      ...input,
      messages: structuredClone(this.#expand(input.messages)),
      toolSpecs: read(input.toolSpecs ?? specs),
    };
    const signal = AbortSignal.any([this.signal, this.#stopModel.signal]);
    const onText = (text: string) => signal.aborted || this.stream.tell('output', { kind: one('text', text) });
    const { messages, toolSpecs } = request;
    const generating = model.generate({ messages, toolSpecs, systemPrompt: input.systemPrompt }, { signal, onText });
    let own;
    const outcome = await untilAborted(signal, generating).then(
      (reply) => one('reply', write(reply)),
      (error) => one('error', toStepError((own = error))),
    );
    return this.#ask('settleModel', { outcome }).catch((error) =>
      Promise.reject(own && error.message === own.message ? own : error),
    );
  }

  async #tools() {
    const { tools = [] } = this.options;
    const names = (list) => list.map(({ spec }) => spec.name);
    const batch = await this.#ask('tools', { names: names(tools), parsing: names(tools.filter(({ parse }) => parse)) });
    await Promise.all(batch.kind.value.toolUseIds.map((id) => this.#call(id)));
    return this.#ask('endTools');
  }

  async #call(toolUseId: string) {
    let { kind } = await this.#ask('call', { toolUseId });
    while (kind.$case === 'run') {
      const { name, input } = kind.value;
      const tool = this.#tool(name);
      const parsed = tool.parse && { value: this.#parsed.get(input) ?? withDates(input) };
      const running = tool.run(read(input), { toolUseId, signal: this.signal, context: {} }, parsed);
      const outcome = await untilAborted(this.signal, running).then(
        (content) => ({ content: write(content) }),
        (error) => ({ content: '', error: toStepError(error) }),
      );
      ({ kind } = await this.#ask('call', { toolUseId, report: one('outcome', outcome) }));
    }
  }

  #follow({ history, pause, state, kind }: StepsResponse): void {
    const { agent } = this;
    if (history) agent.messages = this.#expand(history);
    agent.held = { bookmark: '', pause: pause ?? agent.held.pause, state: state ?? agent.held.state };
    if (kind?.$case === 'stopModel') this.#stopModel.abort();
    if (kind?.$case === 'parse') void this.#parse(kind.value);
    if (kind?.$case === 'progress') this.onProgress(toProgress(kind.value.kind));
  }

  async #parse({ id, name, input }) {
    const { toolUse, parsed }: any = await parseCall(
      { toolUseId: '', name, input: read(input) },
      this.#tool(name).parse,
      new Map(),
    );
    this.#parsed.set(write(toolUse.input), parsed.value);
    const outcome = 'error' in parsed ? one('problem', parsed.error.message) : one('input', write(toolUse.input));
    this.stream.tell('parsed', { outcome }, { id });
  }

  #tool(name: string): any {
    return this.options.tools.find(({ spec }) => spec.name === name);
  }

  #expand({ pieces }: MessageList): Message[] {
    return pieces.flatMap(({ kind: { $case, value } }: any) =>
      $case === 'json' ? [read(value)] : this.agent.messages.slice(value.start, value.start + value.count),
    );
  }
}

/** After a pause the engine puts back the defaults that were judged, which only the caller can give their types again. */
function withDates(json: string): unknown {
  return JSON.parse(json, (_, value) => (/^\d{4}-.*Z$/.test(value) ? new Date(value) : value));
}

function toProgress({ $case: type, value }: any) {
  if (type === 'text') return { type, text: value };
  if (type === 'toolUse') return { type, toolUse: read(value) };
  if (type === 'reset') return { type };
  return {
    type,
    toolResult: read(value.toolResult),
    ...(value.cancelledBy && { cancelledBy: read(value.cancelledBy) }),
  };
}
