import {
  BedrockRuntimeClient,
  type BedrockRuntimeClientConfig,
  ConverseStreamCommand,
  type ConverseStreamCommandInput,
  type ConverseStreamOutput,
} from '@aws-sdk/client-bedrock-runtime';
import { NodeHttp2Handler } from '@smithy/node-http-handler';

export type Converse = (
  input: ConverseStreamCommandInput,
  signal: AbortSignal,
) => Promise<AsyncIterable<ConverseStreamOutput>>;

/**
 * A connection for each call, as the client has by default, but one whose socket dies with the call's signal.
 * The client only half-closes it, so a frozen peer would hold the socket, and the process, open.
 */
const connectionPerCall: Pick<NodeHttp2Handler, 'handle' | 'metadata'> = {
  metadata: { handlerProtocol: 'h2' },
  handle(request, options) {
    const nodeHttp2ConnectOptions = { signal: options?.abortSignal } as object;
    // No session timeout: the model's idle limit is the only one.
    const handler = new NodeHttp2Handler({
      disableConcurrentStreams: true,
      sessionTimeout: 0,
      nodeHttp2ConnectOptions,
    });
    return handler.handle(request, options);
  },
};

export function createConverse(config: BedrockRuntimeClientConfig): Converse {
  // Retrying is a hook's job, and the client's own three attempts would multiply it.
  const client = new BedrockRuntimeClient({
    ...config,
    requestHandler: config.requestHandler ?? connectionPerCall,
    maxAttempts: 1,
  });
  return async (input, abortSignal) => {
    const { stream } = await client.send(new ConverseStreamCommand(input), { abortSignal });
    if (!stream) throw new Error('the response held no stream');
    return stream;
  };
}
