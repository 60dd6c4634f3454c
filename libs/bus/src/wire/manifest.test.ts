import fc from 'fast-check';
import { InvalidValue } from 'hookbus/internal/values';
import { expect, test } from 'vitest';
import { encodeManifest, readManifest } from './manifest.js';

const globs = fc.option(fc.array(fc.stringMatching(/^[\w*?-]{1,20}$/), { minLength: 1 }), { nil: undefined });
const settings = fc.record({
  kind: fc.constantFrom('callback', 'guard', 'observer'),
  event: fc.constantFrom('BeforeToolCall', 'AfterToolCall'),
  priority: fc.double({ noNaN: true, noDefaultInfinity: true }).map((priority) => priority + 0),
  tools: globs,
  agents: globs,
  timeoutMs: fc.double({ min: 0.5, max: 3_600_000, noNaN: true }),
  onFailure: fc.constantFrom('abort', 'continue'),
  shadow: fc.boolean(),
  history: fc.boolean(),
  holdStream: fc.boolean(),
  ordered: fc.boolean(),
  content: fc.boolean(),
  withRefused: fc.constantFrom(true, undefined),
  withReasons: fc.constantFrom(true, undefined),
  withTrail: fc.constantFrom(true, undefined),
});
const specs = fc
  .array(settings, { minLength: 1, maxLength: 4 })
  .map((all) => all.map((spec, index) => ({ ...spec, service: 'policy', version: '2', name: `hook-${index}` })));
const [[spec]] = fc.sample(specs, { seed: 3, numRuns: 1 });

test('every setting of every hook survives, in order', () => {
  const roundTrip = fc.property(specs, (given) => {
    expect(readManifest('policy', encodeManifest('2', given)).specs).toEqual(given);
  });
  fc.assert(roundTrip, { seed: 3 });
});

test('a damaged manifest is refused as invalid, or else has another digest', () => {
  const damage = fc.property(specs, fc.nat(), fc.integer({ min: 1, max: 255 }), (given, at, flip) => {
    const bytes = encodeManifest('2', given);
    const { digest } = readManifest('policy', bytes);
    bytes[at % bytes.length] ^= flip;
    const read = () => {
      try {
        return readManifest('policy', bytes).digest !== digest;
      } catch (error) {
        return error instanceof InvalidValue;
      }
    };
    expect(read()).toBe(true);
  });
  fc.assert(damage, { seed: 4, numRuns: 500 });
});

test.for([
  ['no hooks', [], 'no hooks'],
  ['one name twice', [spec, spec], 'one name'],
  ['an unknown event', [{ ...spec, event: 'BeforeLunch' }], 'event'],
  ['an unknown kind', [{ ...spec, kind: 'referee' }], 'kind'],
  ['a name that is no subject token', [{ ...spec, name: 'a.>' }], 'name'],
])('a manifest with %s is refused', ([, hooks, problem]) => {
  expect(() => readManifest('policy', encodeManifest(undefined, hooks))).toThrow(problem);
});
