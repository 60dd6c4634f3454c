import { setTimeout as delay } from 'node:timers/promises';

export const PATIENCE_MS = 60_000;

/** Something that had to happen didn't. */
export class Stall extends Error {}

/** Waits for a condition. One that rejects has not been met yet. */
export async function until(what: string, isMet: () => unknown, patienceMs = PATIENCE_MS): Promise<void> {
  const deadline = Date.now() + patienceMs;
  let lastError = '';
  while (Date.now() < deadline) {
    try {
      if (await isMet()) return;
    } catch (error) {
      lastError = ` (${String(error)})`;
    }
    await delay(100);
  }
  throw new Stall(`Waited ${patienceMs / 1000} s for ${what}${lastError}.`);
}
