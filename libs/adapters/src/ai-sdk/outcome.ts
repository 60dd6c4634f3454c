import type { ProviderMetadata } from 'ai';
import type { InvocationResult } from 'hookbus';

/** How the hooks ended a call, if they did. */
export type Outcome = Pick<InvocationResult, 'cancelledBy' | 'interrupts'>;

/** Reads the refusal or the questions from the `providerMetadata` of a result. */
export function outcomeOf(metadata: ProviderMetadata | undefined): Outcome {
  return { interrupts: [], ...metadata?.hookbus };
}

export function toMetadata(result: InvocationResult | undefined): ProviderMetadata | undefined {
  if (result?.cancelledBy) return { hookbus: { cancelledBy: { ...result.cancelledBy } } };
  return result?.interrupts.length ? { hookbus: { interrupts: result.interrupts as never } } : undefined;
}
