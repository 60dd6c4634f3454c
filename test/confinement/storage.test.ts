import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from 'hookbus/testing';
import { expect } from 'vitest';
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
