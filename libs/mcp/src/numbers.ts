/** From here on a number is written with an exponent, so that nobody takes it for an id. */
const EXPONENT_FROM = 1e21;

/** A 64-bit id has lost digits by the time that it is parsed, and would then name another record. */
export function hasLostDigits(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Object.values(value).some(hasLostDigits);
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < EXPONENT_FROM;
}
