import type { Message, ToolSpec, Usage } from 'hookbus';
import { HookbusError } from 'hookbus';

/** What a model is sent, once the hooks have had their say. */
export interface ModelRequest {
  readonly messages: readonly Message[];
  readonly toolSpecs: readonly ToolSpec[];
  readonly systemPrompt?: string | undefined;
}

export interface ModelResponse {
  readonly message: Message;
  /** In Bedrock's words: `end_turn`, `tool_use`, `max_tokens`, `content_filtered` and so on. */
  readonly stopReason: string;
  readonly usage?: Usage;
  /**
   * By `toolUseId`, why a call's input could not be read exactly. Such a call stands in `message`
   * with an empty input. It never runs, and the model is told the reason.
   */
  readonly unreadableInputs?: Readonly<Record<string, string>>;
}

export interface GenerateOptions {
  readonly signal: AbortSignal;
  /** Called with each piece of the reply's text as it arrives. */
  readonly onText: (text: string) => void;
  /** Called when a block of text has ended. Only a model whose replies can have several needs to call it. */
  readonly onTextEnd?: (() => void) | undefined;
  /** Called with each piece of reasoning or of a tool call's input, so that a reply that is cut short can be charged. */
  readonly onOtherOutput?: ((piece: string) => void) | undefined;
}

export interface Model {
  readonly modelId: string;
  /** The `gen_ai.provider.name` of its spans. */
  readonly provider: string;
  /** In tokens, if it is known. */
  readonly contextWindow?: number | undefined;
  /** Makes one attempt: retrying is a hook's job. Rejects with a `ModelError`, or with the signal's reason. */
  generate(request: ModelRequest, options: GenerateOptions): Promise<ModelResponse>;
}

/** `throttled` and `transient` are worth a retry, and `context_overflow` is with fewer messages. */
export type ModelErrorCode = 'throttled' | 'transient' | 'context_overflow' | 'credentials' | 'rejected';

export class ModelError extends HookbusError<ModelErrorCode> {
  override readonly name = 'ModelError';
  /** What the call cost, if the model did reply, but with nothing that can be used. */
  usage?: Usage | undefined;
}
