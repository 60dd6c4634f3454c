import { INTERNAL_ERROR, INVALID_PARAMS } from '@modelcontextprotocol/client';
import { HookError } from 'hookbus';
import type { AllowedCall } from 'hookbus/host';
import { untilAborted } from 'hookbus/internal/async';
import { toFailure } from 'hookbus/internal/serving';
import { type Fields, isPlainObject } from 'hookbus/internal/values';
import type { Form } from './content/form.js';
import { toolNameFor } from './content/other-results.js';
import { readToolResult, toolError, writeToolResult } from './content/tool-result.js';
import type { Gateway } from './gateway.js';
import type { Judge, Verdict } from './judging/judge.js';
import { Unanswered } from './judging/questions.js';
import { type Incoming, REFUSED, RpcError } from './peer.js';
import { type ServerTool, ToolCatalog } from './tool-catalog.js';
import type { Trip } from './trip.js';
import { ServerError, type Upstream } from './upstream.js';

/** The requests of one session that hooks judge. */
export class Requests {
  /** Until the server says that its tools have changed, or the client lists them. */
  #catalog: Promise<ToolCatalog> | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly upstream: Upstream,
    private readonly judge: Judge,
  ) {}

  forgetTools(): void {
    this.#catalog = undefined;
  }

  async listTools({ signal }: Incoming): Promise<Fields> {
    this.forgetTools();
    const catalog = await untilAborted(signal, this.#readCatalog());
    return { tools: catalog.listing(passedOrThrow(await this.judge.list(catalog.specs, signal))) };
  }

  async callTool(request: Incoming, trip: Trip): Promise<Fields> {
    const { name, arguments: input = {} } = request.params;
    if (typeof name !== 'string' || !isPlainObject(input))
      throw new RpcError(INVALID_PARAMS, 'tools/call needs a name, and an object as its arguments.');
    const catalog = await untilAborted(request.signal, this.#readCatalog());
    const tool = catalog.find(name);
    const { specs: toolSpecs, byName: tools } = catalog;
    const run = (call: AllowedCall) => {
      const chosen = tools.get(call.name) as ServerTool;
      const params = { name: chosen.listed.name, arguments: call.input };
      return trip.send(this.upstream, params, (result) => readToolResult(result, chosen));
    };
    const verdict = await this.judge.call({ name: tool?.spec.name ?? name, input, toolSpecs, tools, run }, request);
    if ('refused' in verdict) return toolError([{ text: trip.explain(verdict.refused) }]);

    const result = verdict.passed;
    if (result.status === 'error' && trip.errorCode !== undefined) throw trip.toError(result);
    // The client checks the result against the tool that it called, whichever one a hook chose.
    const isRerouted = trip.sent?.name !== name;
    const unchanged = isRerouted ? undefined : trip.unchanged(result);
    if (unchanged) return unchanged;
    return result.status === 'error' ? toolError(result.content) : writeToolResult(result.content, trip.answer, tool);
  }

  async callOther(request: Incoming, trip: Trip, form: Form): Promise<Fields> {
    const { _meta, task: _task, ...input } = request.params;
    const name = toolNameFor(request.method);
    const run = (call: AllowedCall) => trip.send(this.upstream, call.input, (result) => form.read(result));
    const result = passedOrThrow(await this.judge.call({ name, input, tools: new Map([[name, {}]]), run }, request));
    if (result.status === 'error') throw trip.toError(result);
    const answer = trip.unchanged(result) ?? form.write(result.content, trip.answer, input);
    if (answer) return answer;
    throw new RpcError(INTERNAL_ERROR, `A hook's result for ${name} can't be sent. Make it one json block.`);
  }

  /** What the client is told of a request that failed. */
  answerFailure(error: unknown, { method, signal }: Incoming, trip: Trip): Fields {
    if (error instanceof RpcError) throw error;
    if (error instanceof Unanswered) {
      if (method === 'tools/call') return toolError([{ text: error.message }]);
      throw new RpcError(REFUSED, error.message);
    }
    const { message, kind, httpStatus } = toFailure(error);
    if (!signal.aborted) this.gateway.logger?.warn({ method, ...kind }, 'A request failed');
    // What a hook throws may quote the very result that it was to redact.
    const mayHoldContent = error instanceof HookError && error.code === 'threw';
    const told = mayHoldContent ? `${kind.service}/${kind.hook} threw on ${kind.event}. Check its log.` : message;
    const code = httpStatus === 400 ? INVALID_PARAMS : INTERNAL_ERROR;
    throw new RpcError(code, error instanceof ServerError ? told : trip.explain(told), kind);
  }

  #readCatalog(): Promise<ToolCatalog> {
    this.#catalog ??= ToolCatalog.read(this.upstream, this.gateway).catch((error: unknown) => {
      this.forgetTools();
      throw error;
    });
    return this.#catalog;
  }
}

function passedOrThrow<T>(verdict: Verdict<T>): T {
  if ('refused' in verdict) throw new RpcError(REFUSED, verdict.refused);
  return verdict.passed;
}
