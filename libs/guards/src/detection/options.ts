import { createRequire } from 'node:module';
import type * as PhoneNumbers from 'libphonenumber-js/max';
import { z } from 'zod';
import type { Finding } from './finding.js';

export const KINDS = ['secret', 'email', 'card', 'iban', 'ssn', 'phone', 'ip'] as const;
export type Kind = (typeof KINDS)[number];

/** Finds values that no pattern can describe, such as names. */
export type Detector = (
  text: string,
  options: { readonly signal: AbortSignal },
) => readonly Finding[] | Promise<readonly Finding[]>;

const detector = z.custom<Detector>((value) => typeof value === 'function', 'expected a function');

/** The options of every provider that detects values. */
export const detectionOptions = {
  detect: z.array(z.enum(KINDS)).readonly().default(KINDS),
  /** More to detect, by label. Keeping these linear is up to you. */
  patterns: z.record(z.string().min(1), z.instanceof(RegExp)).default({}),
  /** The countries whose phone numbers are recognised without a country code. */
  regions: z
    .array(z.string().refine(isRegion, { error: ({ input }) => whyNoRegion(String(input)) }))
    .readonly()
    .default(['US']),
  /** `maxLength` is the longest value that the detector finds. A stream is held back by that many characters. */
  detectors: z
    .array(
      z.union([detector, z.strictObject({ find: detector, maxLength: z.int().positive().max(100_000) })], {
        error: 'expected a function, or { find, maxLength } with a maxLength from 1 to 100,000',
      }),
    )
    .readonly()
    .default([]),
};

export type DetectionOptions = z.output<z.ZodObject<typeof detectionOptions>>;

export function hasSomethingToDetect({ detect, patterns, detectors }: DetectionOptions): boolean {
  return detect.length + Object.keys(patterns).length + detectors.length > 0;
}

/** A constructor can't await, and only a program that sets `regions` should load the numbering plans this early. */
function isRegion(code: string): boolean {
  const require = createRequire(import.meta.url);
  return (require('libphonenumber-js/max') as typeof PhoneNumbers).isSupportedCountry(code);
}

function whyNoRegion(code: string): string {
  const meant = code.trim().toUpperCase().replace(/^UK$/, 'GB');
  const advice = isRegion(meant) ? `write "${meant}"` : 'write one of two letters, such as "US" or "DE"';
  return `${JSON.stringify(code)} is not the ISO 3166 code of a country with phone numbers: ${advice}`;
}
