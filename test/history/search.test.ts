import fc from 'fast-check';
import { describe } from 'vitest';
import { record, test } from './support.js';

const DAY_MS = 86_400_000;
const NOW = Date.now();
const AWKWARD = ['acme', '*', '>', 'a.b c\r\nPUB x 0', '\ud83d', '\ud83e', `${'x'.repeat(200)}1`];

const ids = (runs) => runs.map(({ invocationId }) => invocationId);

async function searchAll(history, query) {
  const runs = [];
  let pageToken;
  do {
    const page = await history.search({ ...query, pageToken });
    runs.push(...page.runs);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return runs;
}

describe.concurrent('the history', () => {
  test('searches and sums give what a plain filter gives, in any size of page', async ({ site, expect }) => {
    const text = fc.constantFrom(...AWKWARD);
    const time = fc.oneof(...[3, 100_000, DAY_MS, 60 * DAY_MS].map((max) => fc.integer({ min: NOW - max, max: NOW })));
    const agent = fc.constantFrom('one', 'two');
    const outcome = fc.constantFrom('ok', 'refused', 'paused', 'failed');
    const attributes = fc.record({ tenant: text, customer: text }, { requiredKeys: [], noNullPrototype: true });
    const facts = fc.record({ startedAt: time, agent, outcome, attributes, sessionId: text, refusals: fc.nat(1) });
    const records = fc.sample(facts, { seed: 16, numRuns: 150 }).map((more, n) => record(`run-${n}`, more));
    const writer = await site.writer();
    await Promise.all(records.map((run) => writer.append(run)));

    const filters = fc.record(
      { since: time, until: time, agent, outcome, attributes, sessionId: text },
      { requiredKeys: [], noNullPrototype: true },
    );
    const sparse = fc
      .sample(filters, { seed: 16, numRuns: 30 })
      .flatMap((filter) => [filter, Object.fromEntries(Object.entries(filter).slice(-1))]);
    for (const [index, filter] of [{}, ...sparse].entries()) {
      const wanted = records.filter(
        (run) =>
          run.startedAt >= (filter.since ?? 0) &&
          run.startedAt < (filter.until ?? Infinity) &&
          ['agent', 'sessionId'].every((field) => run[field] === (filter[field] ?? run[field])) &&
          (run.outcome === (filter.outcome ?? run.outcome) || (filter.outcome === 'refused' && run.refusals > 0)) &&
          Object.entries(filter.attributes ?? {}).every(([name, value]) => run.attributes[name] === value),
      );
      const found = await searchAll(site.history, { ...filter, pageSize: [7, 50, 20][index % 3] });
      expect(ids(found).sort()).toEqual(ids(wanted).sort());
      expect(found.map((run) => run.startedAt)).toEqual(wanted.map((run) => run.startedAt).sort((a, b) => b - a));
      expect((await site.history.usage(filter))[0]?.inputTokens ?? 0).toBe(10 * wanted.length);
    }
  });

  test('usage is summed by span and by attribute, model or agent', async ({ site, expect }) => {
    const writer = await site.writer();
    const today = NOW - (NOW % DAY_MS);
    const usage = { inputTokens: 100, outputTokens: 5, cacheReadInputTokens: 7 };
    await writer.append(record('a', { startedAt: today - 1, attributes: { tenant: 'a.b' }, modelId: 'm.1' }));
    await writer.append(
      record('b', { startedAt: today, attributes: { user: 'u', tenant: 'a.b' }, usage, refusals: 2 }),
    );
    await writer.append(record('c', { startedAt: today, outcome: 'failed' }));
    const rows = await site.history.usage({ bucketMs: DAY_MS, by: { attribute: 'tenant' } });
    expect(rows).toMatchObject([
      { bucket: today - DAY_MS, group: 'a.b', runs: 1, inputTokens: 10, hookMs: 0.25 },
      { bucket: today, group: 'a.b', ...usage, refusals: 2, failed: 0 },
      { bucket: today, runs: 1, failed: 1 },
    ]);
    expect(rows[2]).not.toHaveProperty('group');
    expect((await site.history.usage({ by: 'model' })).map(({ group }) => group)).toEqual([undefined, 'm.1']);
    expect(await site.history.usage({ by: 'agent' })).toMatchObject([{ group: 'agent', runs: 3, hookMs: 0.75 }]);
  });

  test('a follower gets the new runs that fit, also of a history that is made after it started', async ({
    site,
    expect,
  }) => {
    const stop = new AbortController();
    const feed = site.history.follow({ agent: 'agent' }, stop.signal);
    const first = feed.next();
    expect(await site.history.status()).toBeUndefined();
    const writer = await site.writer();
    for (const agent of ['other', 'agent']) await writer.append(record(agent, { agent }));
    expect((await first).value.invocationId).toBe('agent');
    stop.abort();
    expect((await feed.next()).done).toBe(true);
  });

  test('a record of a later format is counted, and bad queries are refused', async ({ rig, site, expect }) => {
    const { history } = site;
    expect(await history.search()).toEqual({ runs: [], unreadable: 0, nextPageToken: undefined });
    const writer = await site.writer();
    for (const id of ['later', 'fine']) await writer.append(record(id));
    const { js, streams } = await rig.client();
    await js.publish(
      (await streams.getMessage(`hookbus+${rig.namespace}+history`, { seq: 1 })).subject,
      Uint8Array.of(2),
    );
    expect(await history.search()).toMatchObject({ runs: [{ invocationId: 'fine' }], unreadable: 1 });
    await expect(history.get('later')).rejects.toThrow('newer hookbus');
    await expect(history.search({ agent: '>' })).rejects.toThrow('agent');
    await expect(history.search({ pageToken: 'x' })).rejects.toThrow('nextPageToken');
  });
});
