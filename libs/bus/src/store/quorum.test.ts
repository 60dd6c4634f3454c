import type { StreamInfo } from '@nats-io/jetstream';
import { expect, test } from 'vitest';
import { formerLeaseMs, whyStale } from './quorum.js';

/** A leader's answer, given how many seconds it has led, and how long ago it heard each peer. */
function answer(ledFor: number, heardAgo: readonly number[]): StreamInfo {
  const replicas = heardAgo.map((seconds) => ({ active: seconds * 1e9 }));
  const cluster = { leader: 'a', leader_since: new Date(0).toISOString(), replicas };
  return { ts: new Date(ledFor * 1000).toISOString(), cluster } as StreamInfo;
}

test.for([
  [[], true],
  [[1], true],
  [[3.5], false],
  [[1, 60], true],
  [[3.5, 60], false],
  [[0, 0], false],
  [[1, 60, 60], false],
  [[1, 60, 60, 60], false],
  [[1, 1, 60, 60], true],
] as const)('a leader that heard its peers %j seconds ago is trusted: %s', ([heardAgo, isTrusted]) => {
  expect(whyStale(answer(100, heardAgo)) === undefined).toBe(isTrusted);
});

test('a write waits only while a peer that may be the former leader has not been heard', () => {
  expect(formerLeaseMs(answer(1, [0.1, 0]))).toBe(2000);
  expect(formerLeaseMs(answer(1, [0.1, 2]))).toBe(2000);
  expect(formerLeaseMs(answer(1, [0.1, 0.1]))).toBe(0);
  expect(formerLeaseMs(answer(5, [0.1, 0]))).toBe(0);
});
