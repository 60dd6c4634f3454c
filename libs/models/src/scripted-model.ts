import { setTimeout as delay } from 'node:timers/promises';
import { untilAborted } from 'hookbus/internal/async';
import { estimateTokens } from 'hookbus/internal/values';
import { type GenerateOptions, type Model, ModelError, type ModelRequest, type ModelResponse } from './model.js';
import { newToolUseId, type ReplyPart, toResponse } from './response.js';

export interface ScriptedToolUse {
  readonly name: string;
  /** A string is JSON text as a model would write it, so it can be unreadable. */
  readonly input?: Record<string, unknown> | string;
  readonly toolUseId?: string;
}

export interface ScriptedReply {
  /** Streamed word by word. */
  readonly text?: string;
  /** The text, in exactly these pieces. It takes the place of `text`. */
  readonly chunks?: readonly string[];
  /** The pause after each piece of text. Without it they all come at once, and a hook gets them as one. */
  readonly delayMs?: number;
  readonly toolUses?: readonly ScriptedToolUse[];
  readonly stopReason?: string;
}

type Outcome = string | ScriptedReply | Error;

export type ScriptedTurn =
  Outcome | ((request: ModelRequest, options: { signal: AbortSignal }) => Outcome | Promise<Outcome>);

export interface ScriptedModelOptions {
  /** Plays the turns in a loop, and keeps only the last 100 requests. */
  readonly repeat?: boolean;
  readonly contextWindow?: number;
}

const REQUESTS_KEPT_ON_REPEAT = 100;

/** Plays back fixed turns, for tests and demos. */
export class ScriptedModel implements Model {
  readonly modelId = 'scripted';
  readonly provider = 'scripted';
  readonly contextWindow: number | undefined;
  /** What it was sent, oldest first. */
  readonly requests: ModelRequest[] = [];
  readonly #turns: readonly ScriptedTurn[];
  readonly #repeat: boolean;
  #calls = 0;

  constructor(turns: readonly ScriptedTurn[], { repeat = false, contextWindow }: ScriptedModelOptions = {}) {
    this.#turns = [...turns];
    this.#repeat = repeat;
    this.contextWindow = contextWindow;
  }

  async generate(request: ModelRequest, { signal, onText }: GenerateOptions): Promise<ModelResponse> {
    signal.throwIfAborted();
    const sent = this.#record(request);
    const turn = this.#nextTurn();
    const outcome =
      typeof turn === 'function' ? await untilAborted(signal, Promise.resolve(turn(sent, { signal }))) : turn;
    if (outcome instanceof Error) throw outcome;
    const reply = toReply(outcome, this.#calls);

    const chunks = reply.chunks ?? reply.text?.match(/\s*\S+\s*|\s+/g) ?? [];
    for (const chunk of chunks) {
      onText(chunk);
      if (reply.delayMs !== undefined) await untilAborted(signal, delay(reply.delayMs));
      signal.throwIfAborted();
    }
    const text = chunks.join('');
    const parts = [...(text ? [{ text }] : []), ...(reply.toolUses ?? []).map(toPart)];
    return toResponse(parts, reply.stopReason ?? 'end_turn', {
      inputTokens: estimateTokens(request),
      outputTokens: estimateTokens({ messages: parts }),
    });
  }

  /** Messages are never edited in place, so copying the lists is enough. */
  #record({ messages, toolSpecs, systemPrompt }: ModelRequest): ModelRequest {
    const sent = { messages: [...messages], toolSpecs: [...toolSpecs], systemPrompt };
    this.requests.push(sent);
    if (this.#repeat && this.requests.length > REQUESTS_KEPT_ON_REPEAT) this.requests.shift();
    return sent;
  }

  #nextTurn(): ScriptedTurn {
    const index = this.#calls++;
    const turn = this.#turns[this.#repeat ? index % this.#turns.length : index];
    if (turn !== undefined) return turn;
    throw new ModelError(
      'rejected',
      `ScriptedModel ran out of turns: this is call ${index + 1}, and its script has ${this.#turns.length}. ` +
        'Add a turn, or pass { repeat: true }.',
    );
  }
}

function toReply(outcome: string | ScriptedReply, call: number): ScriptedReply {
  if (typeof outcome === 'string') return { text: outcome };
  if ((outcome?.text ?? outcome?.chunks ?? outcome?.toolUses ?? outcome?.stopReason) !== undefined) return outcome;
  throw new ModelError(
    'rejected',
    `ScriptedModel's turn for call ${call} gave no reply. Give a string, { text }, { chunks }, { toolUses } or an Error.`,
  );
}

function toPart({ name, input = {}, toolUseId = newToolUseId() }: ScriptedToolUse): ReplyPart {
  if (typeof input === 'string') return { call: { id: toolUseId, name, json: input } };
  return { toolUse: { toolUseId, name, input } };
}
