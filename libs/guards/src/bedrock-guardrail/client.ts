import {
  ApplyGuardrailCommand,
  type ApplyGuardrailCommandInput,
  type ApplyGuardrailResponse,
  BedrockRuntimeClient,
  type BedrockRuntimeClientConfig,
} from '@aws-sdk/client-bedrock-runtime';
import { NodeHttpHandler } from '@smithy/node-http-handler';

export type ApplyGuardrail = (
  input: ApplyGuardrailCommandInput,
  signal: AbortSignal,
) => Promise<ApplyGuardrailResponse>;

export function createApplyGuardrail(config: BedrockRuntimeClientConfig): ApplyGuardrail {
  // The default is a new HTTP/2 connection for each call. HTTP/1.1 reuses its sockets, and an abort ends one.
  const client = new BedrockRuntimeClient({
    ...config,
    requestHandler: config.requestHandler ?? new NodeHttpHandler(),
  });
  return (input, abortSignal) => client.send(new ApplyGuardrailCommand(input), { abortSignal });
}
