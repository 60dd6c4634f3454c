import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { freePort } from 'hookbus/testing';
import { expect } from 'vitest';
import { fill, fillConversations, fillQueues, observer } from '../bus/store-support/filling.js';
import { act, refusing } from '../bus/support/agents.js';
import { project } from '../cli/support.js';
import { skipOnOldNats } from '../support/old-nats.js';
import { PLAN, test } from './support/site.js';

skipOnOldNats();

test.for(['OWN\nINCLUDE', 'INCLUDE\nOWN', 'INCLUDE\nOWN_CAPITALISED', 'INCLUDE\nOWN_LAZY'])(
  "every write is synced, and the user's own settings hold, with %j",
  async (layout, { site }) => {
    const { dir } = project({});
    const file = join(dir, 'accounts.conf');
    writeFileSync(file, await site.configure(PLAN));
    const settings = `store_dir: "${dir}", max_file_store: 4G`;
    const parts = {
      // An include is looked for from the folder of the server's own file.
      INCLUDE: `include "${'../'.repeat(20)}${file}"`,
      OWN: `jetstream { ${settings} }`,
      OWN_CAPITALISED: `JetStream { ${settings} }`,
      OWN_LAZY: `jetstream { ${settings}, sync_interval: "2m" }`,
    };
    const port = await freePort();
    await site.addServer(`http: "127.0.0.1:${port}"\n${layout.replace(/\w+/g, (name) => parts[name])}`, {
      jetstream: false,
    });

    const { config } = await (await fetch(`http://127.0.0.1:${port}/jsz`)).json();
    expect(config).toMatchObject({ sync_always: true, store_dir: join(dir, 'jetstream'), max_storage: 4e9 });
  },
);

test('a server whose store is smaller than what the accounts may use refuses to start', async ({ site }) => {
  // The teams alone would fit.
  await expect(site.start({ config: 'jetstream { max_file_store: 2560MiB }' })).rejects.toThrow('insufficient storage');
});

test('full teams and full conversations leave the catalog to guards and operators', { timeout: 120_000 }, async ({
  site,
}) => {
  const plan = { ...PLAN, storageMiB: 8, teams: PLAN.teams.map((team) => ({ ...team, storageMiB: 4 })) };
  await site.start({ plan, config: 'jetstream { max_file_store: 16MiB }' });
  const operator = await site.operator();
  await (await site.serve('team-red', observer('mine'))).close();
  expect(await fillQueues(await site.bus({ allow: ['mine'] }))).toMatchObject({ code: 'overloaded' });
  // A team's own client can take what hookbus leaves.
  for (const team of ['team-red', 'team-blue']) {
    const manager = await jetstreamManager(await site.client(team));
    await manager.streams.add({ name: 'hoard', subjects: ['hookbus.default.hoard'] });
    const refusal = await fill((text) => manager.jetstream().publish('hookbus.default.hoard', text));
    expect(refusal.message).toMatch('resource');
  }
  expect(await fillConversations(await site.bus({ allow: [] }))).toMatchObject({ cause: { code: 'store_full' } });

  await site.serve('team-blue', refusing('policy'));
  const bus = await site.bus({ allow: ['policy'] });
  expect(await act(bus)).toBe('policy says no');
  await operator.order('disabled', { service: 'policy', by: 'ann' });
  expect(await act(bus)).toBe('ran');

  await site.nats.restart();
  await expect
    .poll(() => operator.order('enabled', { service: 'policy', by: 'ann' }).then(() => act(bus)))
    .toBe('policy says no');
});
