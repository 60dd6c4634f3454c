import { credentials, Metadata, type ServiceError } from '@grpc/grpc-js';
import { AgentServiceClient, type Interrupt, type InvokeResponse, type Result } from 'hookbus/proto/agent';
import { currentTrace } from 'hookbus/telemetry';
import type { LiveText } from './report/layout.js';

export const APPROVAL = 'yes';
/** Nobody is watching, so a model that keeps asking must not run up a bill. */
const MAX_PAUSES = 5;

export interface Conversation {
  readonly result: Result;
  /** The questions that the demo answered. */
  readonly approved: readonly Interrupt[];
  readonly invocations: number;
  /** How many pieces the last reply came in. */
  readonly pieces: number;
}

/** Sends the prompt to the agent's gRPC service, and approves whatever a hook asks about. */
export async function converse(address: string, prompt: string, live: LiveText): Promise<Conversation> {
  const client = new AgentServiceClient(address, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 });
  // With one parent, the invocations before and after a pause are one trace.
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(currentTrace())) metadata.set(name, value);

  try {
    const request = { prompt, content: [], sessionId: '', attributes: { user: 'customer' } };
    let { sessionId, result, pieces } = await read(client.invoke(request, metadata), live);
    const approved: Interrupt[] = [];
    let invocations = 1;
    for (; result.interrupts.length > 0; invocations++) {
      if (invocations > MAX_PAUSES)
        throw new Error(`The run still asks for approval after ${MAX_PAUSES} pauses. Try another prompt.`);
      approved.push(...result.interrupts);
      const answers = result.interrupts.map(({ id }) => ({
        interruptId: id,
        value: { $case: 'text' as const, value: APPROVAL },
      }));
      ({ sessionId, result, pieces } = await read(
        client.resume({ sessionId, answers, attributes: { user: 'supervisor' } }, metadata),
        live,
      ));
    }
    return { result, approved, invocations, pieces };
  } finally {
    client.close();
  }
}

async function read(responses: AsyncIterable<InvokeResponse>, live: LiveText) {
  let pieces = 0;
  let sessionId = '';
  let result: Result | undefined;
  try {
    for await (const { event } of responses) {
      if (event?.$case === 'started') sessionId = event.value.sessionId;
      if (event?.$case === 'result') result = event.value;
      if (event?.$case === 'text') {
        live.write(event.value);
        pieces++;
      } else if (event?.$case === 'reset' || event?.$case === 'toolUse') {
        live.endLine();
        pieces = 0;
      }
    }
  } catch (cause) {
    throw new Error(`The run failed. ${(cause as ServiceError).details}`, { cause });
  } finally {
    live.endLine();
  }
  if (!result) throw new Error('The agent ended the call with no result. Set HOOKBUS_DEBUG=1 to see its log.');
  return { sessionId, result, pieces };
}
