/** The part of vitest's `expect` that the rows use. It is written out, so that this package needs no test framework. */

type MatcherName =
  | 'toBe'
  | 'toBeGreaterThan'
  | 'toBeInstanceOf'
  | 'toContain'
  | 'toContainEqual'
  | 'toEqual'
  | 'toHaveLength'
  | 'toHaveProperty'
  | 'toMatch'
  | 'toMatchObject'
  | 'toSatisfy'
  | 'toStrictEqual'
  | 'toThrow';

type Matchers<Result> = Record<MatcherName, (...expected: unknown[]) => Result> & { readonly not: Matchers<Result> };

type AsymmetricMatcherName =
  'any' | 'arrayContaining' | 'objectContaining' | 'stringContaining' | 'stringMatching' | 'toSatisfy';

export interface Expect extends Record<AsymmetricMatcherName, (expected: unknown) => unknown> {
  (actual: unknown): Matchers<void> & { readonly rejects: Matchers<Promise<void>> };
  poll(actual: () => unknown): Matchers<Promise<void>>;
}
