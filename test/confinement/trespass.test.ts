import { describe } from 'vitest';
import { skipOnOldNats } from '../support/old-nats.js';
import { test } from './support/site.js';
import { setScene, TRESPASSES } from './support/trespasses.js';

skipOnOldNats();

// The system tests run the whole table, and show that each entry works on a server that is not confined.
describe.concurrent("a confined team can't", () => {
  test.for([
    "read another team's events",
    "replace another team's hooks",
    'lift an order on its own hooks',
    "have JetStream reply to another team's key",
    'read stored conversations',
    "purge the bus's account",
  ])('%s', async (name, { site, expect }) => {
    expect(await TRESPASSES[name](await setScene(await site.start()))).toBe(false);
  });
});
