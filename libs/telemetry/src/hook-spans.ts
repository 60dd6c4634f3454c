import { context, propagation, ROOT_CONTEXT, type Span, SpanKind } from '@opentelemetry/api';
import type { Decision } from 'hookbus';
import type { Fired, Instruments } from 'hookbus/internal/chain';
import { decide, type HookCall, type HookSpec, type Outcome } from 'hookbus/internal/contract';
import { exportable, inSpan, markFailed, type SpanPlan } from './span.js';

/** A span for each event, and one for each end of a hop. They name fields, and never hold values. */

export type TraceCarrier = Record<string, string>;

export const chainSpans: Instruments = {
  event: (name, run) => inSpan({ name, attributes: { 'hookbus.event': name }, describe: describeEvent }, run),
  hop: ({ spec, remote }, run) =>
    inSpan(
      {
        ...hopPlan(spec, remote ? SpanKind.CLIENT : SpanKind.INTERNAL),
        describe: (span, { decision }) => describeDecision(span, decision),
      },
      run,
    ),
};

/** The active trace context, to send along with a request. */
export function currentTrace(): TraceCarrier {
  const carrier: TraceCarrier = {};
  propagation.inject(context.active(), carrier);
  return carrier;
}

interface Served {
  readonly spec: HookSpec;
  readonly call: HookCall;
  readonly replica: string;
  readonly trace: TraceCarrier;
}

/** The worker's end of a hop. Spans that the hook starts nest under it. */
export function traceServedHook(
  { spec, call, replica, trace }: Served,
  run: () => Promise<Outcome | undefined>,
): Promise<Outcome | undefined> {
  // The agent doesn't trace, so the span would belong to nothing.
  if (Object.keys(trace).length === 0) return run();
  const parent = propagation.extract(ROOT_CONTEXT, trace);
  // All the pieces of a reply share the agent's one span for this hook, or a trace would be little else.
  if (spec.event === 'ModelText') return context.with(parent, run);
  return inSpan(
    {
      ...hopPlan(spec, spec.kind === 'observer' ? SpanKind.CONSUMER : SpanKind.SERVER),
      parent,
      describe(span, outcome) {
        if (span.isRecording()) describeDecision(span, { ...decide(spec, call, outcome), replica });
      },
    },
    run,
  );
}

function hopPlan(spec: HookSpec, kind: SpanKind): SpanPlan<unknown> {
  return {
    name: `${spec.service}/${spec.name}`,
    kind,
    attributes: {
      'hookbus.event': spec.event,
      'hookbus.service': spec.service,
      'hookbus.service.version': spec.version,
      'hookbus.hook': spec.name,
      'hookbus.kind': spec.kind,
      'hookbus.priority': exportable(spec.priority),
      'hookbus.shadow': spec.shadow || undefined,
      'hookbus.on_failure': spec.onFailure,
    },
  };
}

function describeDecision(span: Span, { outcome, changed, replica, code }: Decision): void {
  span.setAttributes({
    'hookbus.outcome': outcome,
    'hookbus.changed': changed.length > 0 ? changed : undefined,
    'hookbus.replica': replica,
  });
  if (code) markFailed(span, code);
}

function describeEvent(span: Span, { failure, cancellation, interrupts }: Fired): void {
  if (failure) markFailed(span, failure.code);
  span.setAttribute(
    'hookbus.outcome',
    failure ? 'failed' : cancellation ? 'cancelled' : interrupts.length > 0 ? 'interrupted' : 'ok',
  );
}
