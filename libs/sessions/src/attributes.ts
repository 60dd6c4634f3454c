import { asLabel } from 'hookbus/internal/contract';
import { assertFits, InvalidValue } from 'hookbus/internal/values';
import type { SessionRecord } from 'hookbus/proto/bus';
import { z } from 'zod';

/** The caller's attributes by which a conversation can be found. */
export type Attributes = Readonly<Record<string, string>>;

export const attributesSchema = z.record(z.string(), z.string());

export function attributesOf({ attributesJson }: SessionRecord): Attributes {
  try {
    const attributes: unknown = JSON.parse(attributesJson);
    assertFits(attributesSchema, attributes);
    return attributes;
  } catch {
    throw new InvalidValue('its attributes are damaged');
  }
}

/** The first value of each stays, so that no later caller can move a conversation out of an erasure's way. */
export function attributesToStore(last: { record: SessionRecord } | undefined, given: Attributes | undefined): string {
  const stored = last?.record.attributesJson ?? '';
  // Whoever opens a paused conversation may be an approver, whose attributes aren't the caller's.
  if (!given || last?.record.paused) return stored;
  const merged = { ...given, ...(last && stored !== '' && attributesOf(last.record)) };
  return Object.keys(merged).length > 0 ? JSON.stringify(merged) : '';
}

export function hasAttributes({ attributes = {} }: { attributes?: Attributes }, wanted: Attributes): boolean {
  return Object.entries(wanted).every(([name, value]) => attributes[name] === asLabel(value));
}

/** Whether it has another value for one of these, as opposed to the same or none. */
export function namesAnother({ attributes = {} }: { attributes?: Attributes }, wanted: Attributes): boolean {
  return Object.entries(wanted).some(
    ([name, value]) => Object.hasOwn(attributes, name) && attributes[name] !== asLabel(value),
  );
}
