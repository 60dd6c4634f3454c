import { type Attributes, type Span, SpanKind, trace } from '@opentelemetry/api';
import type { InvocationContext, InvocationResult, ToolUse, Usage } from 'hookbus';
import type { Instruments } from 'hookbus/internal/chain';
import { namedAttributes } from 'hookbus/internal/contract';
import { chainSpans } from './hook-spans.js';
import { allInputTokens, metered, meterModelCall } from './metrics.js';
import { exportable, inSpan } from './span.js';

/** The loop's spans, named as in OpenTelemetry's GenAI conventions. */

interface ModelIdentity {
  readonly modelId: string;
  readonly provider: string;
}

/** The root span. `work` gets instruments for its chain only when something is being recorded. */
export function traceInvocation(
  { agent, sessionId, invocationId }: InvocationContext,
  model: ModelIdentity,
  work: (instruments: Instruments | undefined) => Promise<InvocationResult>,
): Promise<InvocationResult> {
  return inSpan(
    {
      name: `invoke_agent ${agent}`,
      attributes: {
        ...modelAttributes('invoke_agent', model),
        'gen_ai.agent.name': agent,
        'gen_ai.conversation.id': sessionId,
        'hookbus.invocation.id': invocationId,
      },
      describe: (span, result) => span.setAttributes(replyAttributes(result)),
    },
    (span) => work(metered(span.isRecording() ? instrumentsUnder(span) : undefined)),
  );
}

function instrumentsUnder(root: Span): Instruments {
  return {
    ...chainSpans,
    traceId: root.spanContext().traceId,
    ranFor({ attributes }) {
      // Only those that the user names, as the others may hold credentials.
      const names = process.env.HOOKBUS_TRACE_ATTRIBUTES?.split(',').map((name) => name.trim()) ?? [];
      for (const [name, value] of Object.entries(namedAttributes(attributes, names))) {
        root.setAttribute(`hookbus.attribute.${name}`, value);
      }
    },
  };
}

export function traceModelCall<T extends { stopReason: string; usage?: Usage }>(
  model: ModelIdentity,
  work: () => Promise<T>,
): Promise<T> {
  const attributes = modelAttributes('chat', model);
  return inSpan(
    {
      name: `chat ${model.modelId}`,
      kind: SpanKind.CLIENT,
      attributes,
      // A hook or the caller has stopped the reply, and alerts on the model's errors must not count that.
      ifAborted: { 'gen_ai.response.finish_reasons': ['cancelled'] },
      describe: (span, reply) => span.setAttributes(replyAttributes(reply)),
    },
    () => meterModelCall(attributes, work),
  );
}

/** Says on the running hook's span how it has repaired a model's request. */
export function traceRepair(repair: string): void {
  trace.getActiveSpan()?.setAttribute('hookbus.repair', repair);
}

export function traceToolRun<T>({ name, toolUseId }: ToolUse, work: () => Promise<T>): Promise<T> {
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
    'gen_ai.tool.call.id': toolUseId,
  };
  return inSpan({ name: `execute_tool ${name}`, attributes }, work);
}

function modelAttributes(operation: string, { modelId, provider }: ModelIdentity): Attributes {
  return { 'gen_ai.operation.name': operation, 'gen_ai.provider.name': provider, 'gen_ai.request.model': modelId };
}

function replyAttributes({ stopReason, usage }: { stopReason: string; usage?: Usage }): Attributes {
  return {
    'gen_ai.response.finish_reasons': [stopReason],
    'gen_ai.usage.input_tokens': exportable(usage && allInputTokens(usage)),
    'gen_ai.usage.cache_read.input_tokens': exportable(usage?.cacheReadInputTokens),
    'gen_ai.usage.cache_creation.input_tokens': exportable(usage?.cacheWriteInputTokens),
    'gen_ai.usage.output_tokens': exportable(usage?.outputTokens),
  };
}
