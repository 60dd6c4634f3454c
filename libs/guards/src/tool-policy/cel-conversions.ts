import { z } from 'zod';

/** Far more than any number, time or duration needs. The library takes minutes to refuse a long duration. */
const MAX_TEXT_LENGTH = 400;

/**
 * The text that each of CEL's conversions takes. The library takes whatever JavaScript can make sense of: an empty
 * text as 0, the 31st of February as a day in March, and a time with no zone as one in the machine's own.
 */
const TEXT_FORMS: Readonly<Record<string, z.ZodType>> = {
  int: z.string().regex(/^[+-]?\d+$/),
  uint: z.string().regex(/^\+?\d+$/),
  double: z.string().regex(/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i),
  bool: z.string(),
  timestamp: z.iso.datetime({ offset: true }),
  duration: z.string().regex(/^[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:ns|us|µs|ms|s|m|h))+$/),
};

export function isConversion(name: string): boolean {
  return Object.hasOwn(TEXT_FORMS, name);
}

/** Throws for a value that the library would convert, but should not. The error doesn't quote it. */
export function checkConvertible(type: string, value: unknown): void {
  const fits =
    typeof value === 'string'
      ? value.length <= MAX_TEXT_LENGTH && TEXT_FORMS[type]?.safeParse(value).success
      : !(type === 'int' && typeof value === 'number' && Math.abs(value) >= 2 ** 63);
  if (!fits) throw new Error(`${type}() can't convert that value`);
}

/** Throws for text that spells the number or boolean that it is compared with. To CEL they differ, but not to most tools. */
export function checkComparable(left: unknown, right: unknown): void {
  const [text, other] = typeof left === 'string' ? [left, right] : [right, left];
  if (typeof text !== 'string' || text.trim() === '') return;
  const isNumber = typeof other === 'number' || typeof other === 'bigint';
  if (isNumber && Number(text) === Number(other)) throw new Error('it compares a number with the same number as text');
  if (typeof other === 'boolean' && text.trim().toLowerCase() === String(other))
    throw new Error('it compares a boolean with the same word as text');
}
