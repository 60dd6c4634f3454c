import type { CollectedSpan } from 'hookbus/internal/local/spans';

export function isInvocation({ attributes }: CollectedSpan): boolean {
  return attributes['gen_ai.operation.name'] === 'invoke_agent';
}

function childrenOf({ spanId }: CollectedSpan, spans: readonly CollectedSpan[]): CollectedSpan[] {
  return spans.filter(({ parentSpanId }) => parentSpanId === spanId);
}

/** Depth first. */
export function spansBelow(span: CollectedSpan, spans: readonly CollectedSpan[]): CollectedSpan[] {
  return childrenOf(span, spans).flatMap((child) => [child, ...spansBelow(child, spans)]);
}
