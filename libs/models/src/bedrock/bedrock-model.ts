import type { BedrockRuntimeClientConfig, ConverseStreamCommandInput } from '@aws-sdk/client-bedrock-runtime';
import { checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';
import type { GenerateOptions, Model, ModelRequest, ModelResponse } from '../model.js';
import { judgedSchema, passedOnSchema, type RemoteModelOptions, remoteOptionsSchema } from '../options.js';
import { watchStream } from '../watch-stream.js';
import type { CacheOption } from './cache-points.js';
import type { Converse } from './client.js';
import { diagnoseBedrockError } from './errors.js';
import { readConverseReply } from './reply.js';
import { toConverseInput } from './request.js';

export interface BedrockModelOptions extends RemoteModelOptions {
  /** By default the AWS client's: `AWS_REGION`, or the profile's. */
  readonly region?: string;
  /** Puts cache points after the tools, the system prompt and the last message. `'1h'` asks Bedrock to keep them longer. */
  readonly cache?: CacheOption;
  /** For the AWS client: `credentials`, `profile`, `endpoint` and so on. */
  readonly clientConfig?: Omit<BedrockRuntimeClientConfig, 'maxAttempts' | 'retryStrategy'>;
  /** More fields of each request, such as `additionalModelRequestFields` or `guardrailConfig`. */
  readonly params?: Omit<ConverseStreamCommandInput, 'modelId' | 'messages' | 'system' | 'toolConfig'>;
}

const optionsSchema = remoteOptionsSchema.extend({
  region: z.string().min(1).optional(),
  cache: z.literal([true, false, '5m', '1h']).optional(),
  clientConfig: passedOnSchema,
  params: z.looseObject({ messages: judgedSchema, system: judgedSchema, toolConfig: judgedSchema }).optional(),
});

/** A model on Amazon Bedrock, through ConverseStream. It holds no connection between calls. */
export class BedrockModel implements Model {
  readonly provider = 'aws.bedrock';
  readonly modelId: string;
  readonly contextWindow: number | undefined;
  readonly #options: BedrockModelOptions;
  #converse: Promise<Converse> | undefined;

  constructor(options: BedrockModelOptions) {
    checkSetup<unknown>("BedrockModel's configuration", optionsSchema, options);
    this.modelId = options.modelId;
    this.contextWindow = options.contextWindow;
    this.#options = options;
  }

  async generate(request: ModelRequest, { signal, ...listeners }: GenerateOptions): Promise<ModelResponse> {
    const { maxTokens, temperature, params, idleTimeoutMs, cache } = this.#options;
    const subject = `Bedrock model ${this.modelId}`;
    const inferenceConfig = { maxTokens, temperature, ...params?.inferenceConfig };
    const input = { ...params, ...toConverseInput(this.modelId, request, cache), inferenceConfig };
    const converse = await this.#connect();
    const watch = { subject, signal, idleTimeoutMs, diagnose: diagnoseBedrockError };
    return readConverseReply(
      watchStream((callSignal) => converse(input, callSignal), watch),
      subject,
      listeners,
    );
  }

  /** The AWS SDK is slow to load, so only a program that calls Bedrock loads it. */
  #connect(): Promise<Converse> {
    const { clientConfig, region = clientConfig?.region } = this.#options;
    this.#converse ??= import('./client.js').then(({ createConverse }) => createConverse({ ...clientConfig, region }));
    return this.#converse;
  }
}
