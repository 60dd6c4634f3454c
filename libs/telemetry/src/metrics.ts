import { type Attributes, createNoopMeter, type Meter, type MeterProvider, metrics } from '@opentelemetry/api';
import type { Decision, Usage } from 'hookbus';
import type { Instruments } from 'hookbus/internal/chain';
import type { HookSpec } from 'hookbus/internal/contract';
import { toErrorInfo, usageSchema } from 'hookbus/internal/events';

/** What an agent measures. Every attribute is a name from code or configuration, never from a conversation. */

const HOP_BUCKETS_S = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
/** Those that the GenAI conventions advise. */
const MODEL_BUCKETS_S = [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92];
const TOKEN_BUCKETS = [16, 64, 256, 1024, 4096, 16_384, 65_536, 262_144, 1_048_576];

function createMeasures(meter: Meter) {
  return {
    hopDuration: meter.createHistogram('hookbus.hop.duration', {
      description: 'The time that the agent waited for a hook',
      unit: 's',
      advice: { explicitBucketBoundaries: HOP_BUCKETS_S },
    }),
    vetoes: meter.createCounter('hookbus.vetoes', { description: 'Events that a hook cancelled' }),
    skipped: meter.createCounter('hookbus.skipped_failures', { description: 'Failures that the loop went on from' }),
    modelDuration: meter.createHistogram('gen_ai.client.operation.duration', {
      description: 'The time that a model call took',
      unit: 's',
      advice: { explicitBucketBoundaries: MODEL_BUCKETS_S },
    }),
    tokens: meter.createHistogram('gen_ai.client.token.usage', {
      description: 'The tokens of a model call',
      unit: '{token}',
      advice: { explicitBucketBoundaries: TOKEN_BUCKETS },
    }),
  };
}

type Measures = ReturnType<typeof createMeasures>;

const measuresByProvider = new WeakMap<MeterProvider, Measures | undefined>();

/** Looked up at each use, as a meter that is made before the SDK starts never records. */
function currentMeasures(): Measures | undefined {
  const provider = metrics.getMeterProvider();
  if (!measuresByProvider.has(provider)) {
    const meter = provider.getMeter('hookbus');
    measuresByProvider.set(provider, meter === createNoopMeter() ? undefined : createMeasures(meter));
  }
  return measuresByProvider.get(provider);
}

/** Adds counting to a chain's instruments, if metrics are being collected. */
export function metered(inner: Instruments | undefined): Instruments | undefined {
  const measures = currentMeasures();
  if (!measures) return inner;
  return {
    ...inner,
    async hop(hook, run) {
      const verdict = await (inner?.hop ? inner.hop(hook, run) : run());
      countHop(measures, hook.spec, verdict.decision);
      return verdict;
    },
  };
}

function countHop(
  { hopDuration, vetoes, skipped }: Measures,
  spec: HookSpec,
  { outcome, code, durationMs }: Decision,
): void {
  const hook = {
    'hookbus.service': spec.service,
    'hookbus.hook': spec.name,
    'hookbus.event': spec.event,
    'hookbus.shadow': spec.shadow,
    ...(code && { 'error.type': code }),
  };
  hopDuration.record(durationMs / 1000, { ...hook, 'hookbus.outcome': outcome });
  if (outcome === 'cancelled') vetoes.add(1, hook);
  if (code && spec.onFailure === 'continue' && !spec.shadow) skipped.add(1, hook);
}

/** The conventions count cached tokens among the input, and `Usage` counts them apart. */
export function allInputTokens({ inputTokens, cacheReadInputTokens = 0, cacheWriteInputTokens = 0 }: Usage): number {
  return inputTokens + cacheReadInputTokens + cacheWriteInputTokens;
}

/** Measures a model call's time and tokens, if metrics are being collected. */
export function meterModelCall<T extends { usage?: Usage }>(model: Attributes, work: () => Promise<T>): Promise<T> {
  const measures = currentMeasures();
  if (!measures) return work();
  const start = performance.now();
  function record({ modelDuration, tokens }: Measures, usage: Usage | undefined, failure?: Attributes): void {
    modelDuration.record((performance.now() - start) / 1000, { ...model, ...failure });
    if (!usage) return;
    tokens.record(allInputTokens(usage), { ...model, 'gen_ai.token.type': 'input' });
    tokens.record(usage.outputTokens, { ...model, 'gen_ai.token.type': 'output' });
  }
  return work().then(
    (reply) => {
      record(measures, reply.usage);
      return reply;
    },
    (error: unknown) => {
      const { code, name } = toErrorInfo(error);
      const billed = usageSchema.safeParse((error as { usage?: unknown } | undefined)?.usage).data;
      record(measures, billed, name === 'AbortError' ? undefined : { 'error.type': code ?? name });
      throw error;
    },
  );
}
