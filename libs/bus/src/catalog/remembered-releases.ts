import type { Releases } from 'hookbus/proto/bus';
import { currentOf, findRelease, MAX_KNOWN_RELEASES, objectionTo } from './releases.js';

/**
 * What holds, given the record that a process remembers and the one that NATS has now. They differ in more than age
 * only after NATS has lost its store: then whoever came back first may have restored an old record, or begun a new one.
 * Every process reaches the same answer, whichever of the two it remembers. It is `stored` itself if that lacks nothing.
 */
export function latestReleases(
  service: string,
  remembered: Releases | undefined,
  stored: Releases | undefined,
): Releases | undefined {
  if (!remembered || !stored) return remembered ?? stored;
  const storedIsLater = (stored.begunAtMs - remembered.begunAtMs || stored.writtenAtMs - remembered.writtenAtMs) >= 0;
  const [earlier, later] = storedIsLater ? [remembered, stored] : [stored, remembered];
  if (continues(later, earlier)) return later;

  const [winner, loser] = overrules(service, later, earlier) ? [later, earlier] : [earlier, later];
  // A removal forgets releases on purpose.
  const forgotten = winner.current ? loser.known.filter(({ id }) => !findRelease(winner, id)) : [];
  if (winner === stored && forgotten.length === 0 && stored.begunAtMs === earlier.begunAtMs) return stored;

  const latest = (time: 'writtenAtMs' | 'decidedAtMs' | 'chosenAtMs') => Math.max(earlier[time], later[time]);
  const log = new Map([...earlier.log, ...later.log].map((change) => [`${change.atMs} ${change.action}`, change]));
  return {
    ...winner,
    known: [...forgotten, ...winner.known].slice(-MAX_KNOWN_RELEASES),
    log: [...log.values()].sort((a, b) => a.atMs - b.atMs),
    begunAtMs: earlier.begunAtMs,
    writtenAtMs: latest('writtenAtMs') + 1,
    decidedAtMs: latest('decidedAtMs'),
    chosenAtMs: latest('chosenAtMs'),
  };
}

/** Whether `later` was written in the knowledge of what `earlier` decided, as it is when nothing was lost. */
function continues(later: Releases, earlier: Releases): boolean {
  const isAsRecent = later.decidedAtMs >= earlier.decidedAtMs && later.chosenAtMs >= earlier.chosenAtMs;
  if (later.begunAtMs !== earlier.begunAtMs || !isAsRecent) return false;
  return (
    !earlier.current || later.chosenAtMs > earlier.decidedAtMs || findRelease(later, earlier.current) !== undefined
  );
}

/** Whether what `later` decided would also have been decided if `earlier` had not been lost. */
function overrules(service: string, later: Releases, earlier: Releases): boolean {
  const repeatsConsent = later.chosenInAdvance && findRelease(earlier, later.current)?.consentUsed;
  if (later.chosenAtMs > earlier.decidedAtMs && !repeatsConsent) return true;
  const manifest = currentOf(service, later);
  if (!manifest || later.current === earlier.current) return false;
  return later.decidedAtMs > earlier.chosenAtMs && !objectionTo(earlier, { manifest });
}
