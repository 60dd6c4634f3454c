import {
  type Attributes,
  type Context,
  context,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { toErrorInfo } from 'hookbus/internal/events';

const tracer = trace.getTracer('hookbus');

export interface SpanPlan<T> extends SpanOptions {
  readonly name: string;
  readonly parent?: Context;
  /** Adds what the result says. */
  describe?(span: Span, result: T): void;
  /** What to record when the work is aborted, if that is no failure of this span. */
  readonly ifAborted?: Attributes;
}

/** Runs `work` with a new span active. */
export async function inSpan<T>(plan: SpanPlan<T>, work: (span: Span) => Promise<T>): Promise<T> {
  const parent = plan.parent ?? context.active();
  const span = tracer.startSpan(plan.name, plan, parent);
  try {
    const result = await context.with(trace.setSpan(parent, span), work, undefined, span);
    plan.describe?.(span, result);
    return result;
  } catch (error) {
    const { code, name } = toErrorInfo(error);
    if (plan.ifAborted && name === 'AbortError') span.setAttributes(plan.ifAborted);
    else markFailed(span, code ?? name);
    throw error;
  } finally {
    span.end();
  }
}

/** Only the kind of error is recorded, as a message may quote the conversation. */
export function markFailed(span: Span, kind: string): void {
  span.setAttribute('error.type', kind);
  span.setStatus({ code: SpanStatusCode.ERROR });
}

/**
 * Keeps a number that we didn't choose within what OTLP can carry. The SDK exports every whole number as a 64-bit
 * integer, and a collector refuses a whole batch of spans for one that is larger, such as a built-in hook's priority.
 */
export function exportable(value: number | undefined): number | undefined {
  return value && Math.min(Math.max(value, Number.MIN_SAFE_INTEGER), Number.MAX_SAFE_INTEGER);
}
