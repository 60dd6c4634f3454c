import type { LanguageModel, ModelMessage, PrepareStepFunction, StopCondition, StreamTextTransform, ToolSet } from 'ai';

/** The SDK's types are those of version 6. What version 7 adds is spelt out where it is used. */

export type Model = Extract<LanguageModel, { specificationVersion: 'v3' }>;
export type ModelOptions = Parameters<Model['doGenerate']>[0];
export type PromptMessage = ModelOptions['prompt'][number];
export type Generated = Awaited<ReturnType<Model['doGenerate']>>;
export type ReplyPart = Generated['content'][number];
export type Streaming = Awaited<ReturnType<Model['doStream']>>;
export type StreamPart = Streaming['stream'] extends ReadableStream<infer Part> ? Part : never;
export type ProviderOptions = NonNullable<ModelOptions['providerOptions']>;
export type SdkTool = ToolSet[string];

type OneOrMore<T> = T | T[];

/** What tools are told beside their input. `prepareStep` can change it. */
export interface ToolContexts {
  experimental_context?: unknown;
  experimental_sandbox?: unknown;
  runtimeContext?: unknown;
  toolsContext?: Record<string, unknown>;
}

/** The options of `generateText` and `streamText` that the host reads. It passes the rest on. */
export interface CallOptions extends ToolContexts {
  model: LanguageModel;
  prompt?: string | ModelMessage[];
  messages?: ModelMessage[];
  allowSystemInMessages?: boolean;
  tools?: ToolSet;
  abortSignal?: AbortSignal;
  stopWhen?: OneOrMore<StopCondition<ToolSet>>;
  prepareStep?: PrepareStepFunction;
  experimental_prepareStep?: PrepareStepFunction;
  experimental_transform?: OneOrMore<StreamTextTransform<ToolSet>>;
  onError?: (event: { error: unknown }) => unknown;
  toolApproval?: unknown;
  experimental_toolApprovalSecret?: unknown;
}
