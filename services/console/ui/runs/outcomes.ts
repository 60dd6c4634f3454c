import type { Reply } from '../base/api.js';
import type { Tone } from '../parts/badge.js';

export type Run = NonNullable<Reply<'run'>>;
export type Step = Run['steps'][number];
export type Hop = Step['hops'][number];

export const RUN_TONES: Record<Run['outcome'], Tone> = { ok: 'good', refused: 'warn', paused: 'accent', failed: 'bad' };

/** `would` is what a shadow hook's verdict is called, since it took no effect. */
const NOTABLE: Partial<Record<Hop['outcome'], { did: string; would: string; tone: Tone }>> = {
  changed: { did: 'changed', would: 'would change', tone: 'info' },
  cancelled: { did: 'refused', would: 'would refuse', tone: 'warn' },
  interrupted: { did: 'asked', would: 'would ask', tone: 'accent' },
  failed: { did: 'failed', would: 'would fail', tone: 'bad' },
};

/** Nothing for a hop that let the event pass, or that only left notes for its own After hook. */
export function verdictOf({ outcome, shadow, changed }: Hop): { word: string; tone: Tone } | undefined {
  if (outcome === 'changed' && changed.every((field) => field === 'notes')) return undefined;
  const notable = NOTABLE[outcome];
  return notable && { word: shadow ? notable.would : notable.did, tone: notable.tone };
}
