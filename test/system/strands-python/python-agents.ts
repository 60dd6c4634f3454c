import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { textOf } from 'hookbus';
import type { AgentOptions } from 'hookbus/agent';
import { fromPlainJson, toPlainJson } from 'hookbus/internal/values';
import { toError, toStepError } from '../../host-api/client.js';
import { contentOf, streamOf } from '../../host-api/subject.js';
import { ROOT } from '../../support/processes.js';

const PYTHON = join(ROOT, '.cache/venv/bin/python');
const PYTHON_ENV = {
  PYTHONPATH: [join(ROOT, 'libs/python'), process.env.PYTHONPATH].filter(Boolean).join(delimiter),
  PYTHONDONTWRITEBYTECODE: '1',
};

/** One Python process, which holds a real Strands agent for each `newAgent`. Models and tools are played from here. */
export class PythonAgents {
  readonly #child = spawn(PYTHON, [join(import.meta.dirname, 'driver.py')], {
    env: { ...process.env, ...PYTHON_ENV },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  readonly #agents = new Map<string, (line: any) => void>();
  readonly #generating = new Map<number, AbortController>();

  /** What models and tools have thrown, by message, so that a test finds its own error again. */
  readonly #thrown = new Map<string, unknown>();

  constructor() {
    createInterface({ input: this.#child.stdout }).on('line', (text) => {
      const line: any = fromPlainJson(text, Infinity);
      if (line.type === 'stop') this.#generating.get(line.id).abort();
      else this.#agents.get(line.agent)(line);
    });
  }

  async stop(): Promise<void> {
    if (this.#child.kill('SIGKILL')) await once(this.#child, 'exit');
  }

  newAgent(address: Promise<string>, given: AgentOptions) {
    const agent = randomUUID();
    const { name, systemPrompt, sessionId, model, tools = [] } = given;
    const { modelId, contextWindow } = model;
    let messages = [...(given.messages ?? [])];
    const options = {
      name,
      systemPrompt,
      sessionId,
      modelId,
      contextWindow,
      messages,
      tools: tools.map(({ spec }) => spec),
    };

    const send = async (prompt, { signal, identity, attributes, invocationState }: any = {}, onProgress?) => {
      signal?.throwIfAborted();
      const caller = { identity, attributes, invocation_state: invocationState };
      this.#send({ type: 'turn', agent, prompt, caller, options: { ...options, address: await address } });
      signal?.addEventListener('abort', () => this.#send({ type: 'abort', agent }));
      const ended = await new Promise<any>((resolve) => {
        this.#agents.set(agent, (line) => {
          if (line.type === 'ended') resolve(line);
          else if (line.type === 'progress') onProgress?.(line.progress);
          else if (line.type === 'generate') this.#generate(model, line);
          else this.#run(tools, line);
        });
      });
      messages = ended.messages;
      if (ended.error)
        throw ended.error.name === 'CancelledError'
          ? signal.reason
          : (this.#thrown.get(ended.error.message) ?? toError(ended.error));
      return {
        ...ended.result,
        text: textOf(ended.result.message),
        cancelledBy: ended.result.cancelledBy ?? undefined,
      };
    };
    const toResponse = ([id, response]) => ({ interruptResponse: { interruptId: `hookbus:${id}`, response } });
    return {
      get messages() {
        return messages;
      },
      invoke: (prompt, more) => send(contentOf(prompt), more),
      resume: (answers, more) => send(Object.entries(answers).map(toResponse), more),
      stream: (prompt, more) =>
        streamOf((signal, show) => send(contentOf(prompt), { ...more, signal }, show), more?.signal),
    };
  }

  #generate(model, { id, request }): void {
    const controller = new AbortController();
    this.#generating.set(id, controller);
    const onText = (text: string) => this.#send({ id, text });
    const given = { ...request, systemPrompt: request.systemPrompt ?? undefined };
    this.#answer(id, 'reply', model.generate(given, { signal: controller.signal, onText }));
  }

  #run(tools, { id, call: { name, input, toolUseId } }): void {
    const tool = tools.find(({ spec }) => spec.name === name);
    this.#answer(id, 'content', tool.run(input, { toolUseId, context: {}, signal: new AbortController().signal }));
  }

  #answer(id: number, field: string, working: Promise<unknown>): void {
    working
      .then((value) => this.#send({ id, [field]: value }))
      .catch((error) => {
        this.#thrown.set(error.message, error);
        this.#send({ id, error: toStepError(error) });
      });
  }

  #send(line: object): void {
    if (this.#child.stdin.writable) this.#child.stdin.write(`${toPlainJson(line)}\n`);
  }
}
