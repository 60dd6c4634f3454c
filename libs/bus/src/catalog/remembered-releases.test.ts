import fc from 'fast-check';
import { DEFAULT_SETTINGS } from 'hookbus/internal/contract';
import { afterAll, expect, it, vi } from 'vitest';
import { encodeManifest, readManifest } from '../wire/manifest.js';
import { MAX_KNOWN_RELEASES, noReleases, withApplication, withPromotion, withRemoval } from './releases.js';
import { latestReleases } from './remembered-releases.js';

let now = 0;
const clock = vi.spyOn(Date, 'now').mockImplementation(() => (now += 10));
afterAll(() => clock.mockRestore());

/** A release whose name ends in "!" has a guard that the others lack. */
function manifestOf(release) {
  const names = release.endsWith('!') ? ['judge', 'added'] : ['judge'];
  const specs = names.map((name) => ({ ...DEFAULT_SETTINGS, name, kind: 'guard', event: 'BeforeToolCall' }));
  return { ...readManifest('policy', encodeManifest(undefined, specs)), release };
}

function after(steps, releases = noReleases()) {
  return steps.reduce((record, step) => {
    const [verb, release] = step.split(' ');
    if (verb === 'remove') return withRemoval(record, 'test');
    if (verb === 'promote') return withPromotion(record, manifestOf(release), 'test');
    return withApplication(record, { manifest: manifestOf(release), consent: verb === 'consent', by: 'test' });
  }, releases);
}

it.each([
  ['an old pod that restarts does not win', ['start v1', 'start v2'], ['start v1'], 'v2'],
  ['nor does it after the new one has restarted', ['start v1', 'start v2'], ['start v2', 'start v1'], 'v2'],
  ['a rollback holds', ['start v1', 'start v2!', 'promote v1'], ['start v2!'], 'v1'],
  ['a consent counts once', ['start v1!', 'consent v2', 'promote v1!'], ['start v1!', 'consent v2'], 'v1!'],
  ['a new consent wins', ['start v1!'], ['start v1!', 'consent v2'], 'v2'],
  ['a new release wins', ['start v1'], ['start v2'], 'v2'],
  ['unless it loosens', ['start v1!'], ['start v2'], 'v1!'],
  ["an operator's promotion wins", ['start v1', 'start v2!'], ['start v1', 'promote v1'], 'v1'],
  ['so does a removal', ['start v1'], ['remove'], ''],
  ['a removed service comes back with a worker', ['start v1', 'remove'], ['start v1'], 'v1'],
])('in a store that was begun anew, %s', (_, before, since, current) => {
  const [lost, fresh] = [after(before), after(since)];
  expect(latestReleases('policy', lost, fresh).current).toBe(current);
  expect(latestReleases('policy', fresh, lost).current).toBe(current);
});

it('prefers the latest promotion to an older record that was restored, and written to since', () => {
  const older = after(['start v1!']);
  const promoted = after(['start v2', 'promote v2'], older);
  expect(latestReleases('policy', promoted, older).current).toBe('v2');
  expect(latestReleases('policy', promoted, after(['start v2'], older)).current).toBe('v2');
});

it('never forgets the current release', () => {
  const many = Array.from({ length: MAX_KNOWN_RELEASES + 5 }, (_, index) => `start v${index}`);
  const { known, current } = after(['start strict!', ...many]);
  expect([current, known[0].id, known.length]).toEqual(['strict!', 'strict!', MAX_KNOWN_RELEASES + 1]);
});

const step = fc.oneof(
  fc.constant('remove'),
  fc
    .tuple(fc.constantFrom('start', 'start', 'promote', 'consent'), fc.constantFrom('v1', 'v2', 'v3!', 'v4!'))
    .map((words) => words.join(' ')),
);
const steps = fc.array(step, { minLength: 1, maxLength: 5 });

it('takes the stored record as it is when nothing was lost', () => {
  fc.assert(
    fc.property(steps, steps, (before, since) => {
      const remembered = after(before);
      const stored = after(since, remembered);
      expect(latestReleases('policy', remembered, stored)).toBe(stored);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('settles after one write, so that two processes never take turns', () => {
  fc.assert(
    fc.property(steps, steps, steps, fc.boolean(), (common, ours, theirs, isBegunAnew) => {
      const base = after(common);
      const [a, b] = [after(ours, base), after(theirs, isBegunAnew ? undefined : base)];
      const merged = latestReleases('policy', a, b);
      expect(latestReleases('policy', b, a).current).toBe(merged.current);
      expect(latestReleases('policy', a, merged)).toBe(merged);
      expect(latestReleases('policy', b, merged)).toBe(merged);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
