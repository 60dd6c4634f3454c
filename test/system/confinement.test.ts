import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AfterInvocationEvent, MessageAddedEvent, textOf } from 'hookbus';
import { connectBus, readCredentials } from 'hookbus/bus';
import { freePort } from 'hookbus/testing';
import { describe, expect } from 'vitest';
import { act, chatAgent, gate, provider, refusing, toolAgent } from '../bus/support/agents.js';
import { project, providerFile } from '../cli/support.js';
import { mutualTls, operatorMode } from '../confinement/support/secured.js';
import { PLAN, test } from '../confinement/support/site.js';
import { setScene, TRESPASSES } from '../confinement/support/trespasses.js';
import { skipOnOldNats } from '../support/old-nats.js';
import { startNode } from '../support/processes.js';

skipOnOldNats();

describe.concurrent.for([
  ["a confined team can't", true],
  ['on a server that is not confined, a team can', false],
])('%s', ([, confined]) => {
  test.for(Object.keys(TRESPASSES))('%s', async (name, { site, expect }) => {
    expect(await TRESPASSES[name](await setScene(await site.start({ confined })))).toBe(!confined);
  });
});

const audit = (seen) =>
  provider('mine', (registry) => registry.addObserver(MessageAddedEvent, ({ message }) => seen.push(textOf(message))));

test('a worker that comes first to a new server is told what to do', async ({ site }) => {
  await site.start();
  await expect(site.serve('team-blue', refusing('policy'))).rejects.toThrow('start an agent or run "hookbus ls" first');
});

test("teams' hooks and queues come back after the store is lost", async ({ site }) => {
  const bus = await (await site.start()).bus();
  const seen = [];
  await site.serve('team-blue', refusing('policy'));
  await site.serve('team-red', audit(seen));
  await site.nats.restart({ wipe: true });

  const operator = await site.operator();
  await expect.poll(async () => (await operator.services()).map(({ name }) => name)).toEqual(['mine', 'policy']);
  await expect.poll(() => bus.connected).toBe(true);
  expect(await act(bus)).toBe('policy says no');
  await expect.poll(() => seen).toContain('go');
});

test('a worker keeps the lease of a slow agent, and concludes that of a dead one', async ({ site }) => {
  const bus = await (await site.start()).bus();
  const endings = [];
  const note = ({ context, error }) => endings.push([context.agent, error?.code]);
  await site.serve(
    'team-blue',
    provider('policy', (registry) => registry.addCallback(AfterInvocationEvent, note)),
  );
  const [started, released] = [gate(), gate()];
  const run = () => {
    started.open();
    return released.opened;
  };
  const slow = toolAgent({ bus, name: 'slow', run }).invoke('go');
  await started.opened;

  const env = { NATS_URL: site.nats.url, NATS_CREDS: site.creds('agent-analyst') };
  const doomed = site.until(startNode(['test/bus/support/agent.js', '{}'], { env }), (it) => it.stop());
  await doomed.waitFor(/ready/);
  await doomed.stop();

  await expect.poll(() => endings).toEqual([['agent', 'agent_lost']]);
  released.open();
  await slow;
  expect(endings.slice(1)).toEqual([['slow', undefined]]);
});

test('a team that is added binds an agent that is running, and a reload leaves it confined', async ({ site }) => {
  const storeDir = project({}).dir;
  const file = join(storeDir, 'accounts.conf');
  writeFileSync(file, await site.configure({ ...PLAN, teams: PLAN.teams.slice(1) }));
  // An include is looked for from the folder of the server's own file.
  site.nats = await site.addServer(`jetstream { store_dir: "${storeDir}" }\ninclude "${'../'.repeat(20)}${file}"`, {
    jetstream: false,
  });
  const bus = await site.bus();
  await site.serve('team-blue', refusing('policy'));

  writeFileSync(file, await site.configure(PLAN));
  // A reload would let the new team log in, but leave its imports unconnected.
  await site.nats.restart();
  const seen = [];
  await site.serve('team-red', audit(seen));

  await expect.poll(() => act(bus)).toBe('policy says no');
  await expect.poll(() => seen).toContain('go');

  writeFileSync(file, await site.configure({ ...PLAN, agents: ['analyst', 'newcomer'] }));
  await site.nats.kill('SIGHUP');
  await expect.poll(() => site.client('agent-newcomer')).toBeDefined();
  await expect.poll(() => act(bus)).toBe('policy says no');
  await chatAgent({ bus }).invoke('reloaded');
  await expect.poll(() => seen).toContain('reloaded');
  expect(await TRESPASSES["purge the bus's account"](await setScene(site))).toBe(false);
});

test('in a cluster, an agent on one server reaches the guards and queues of teams on others', async ({ site }) => {
  const accounts = await site.configure({
    ...PLAN,
    teams: PLAN.teams.map(({ name, services }) => ({ name, services })),
  });
  const ports = [await freePort(), await freePort(), await freePort()];
  const routes = JSON.stringify(ports.map((port) => `nats://127.0.0.1:${port}`));
  const [one, two, three] = await Promise.all(
    ports.map((port) =>
      site.addServer(
        `server_name: n${port}\ncluster { name: bus, listen: "127.0.0.1:${port}", routes: ${routes} }\n${accounts}`,
      ),
    ),
  );
  site.nats = one;
  const elected = { timeout: 60_000, interval: 200 };
  await expect.poll(() => site.operator(), elected).toBeDefined();
  const seen = [];
  await expect.poll(() => site.serve('team-blue', refusing('policy'), { servers: two.url }), elected).toBeDefined();
  await expect.poll(() => site.serve('team-red', audit(seen), { servers: three.url }), elected).toBeDefined();
  const bus = await site.bus();

  expect(await act(bus)).toBe('policy says no');
  await chatAgent({ bus }).invoke('hi');
  await expect.poll(() => seen).toContain('hi');
  expect(await (await site.operator()).queues()).toMatchObject([{ service: 'mine' }]);
});

const LIMITED = `import { RateLimit } from 'hookbus/guards';
export default new RateLimit({ name: 'mine', by: 'tenant', limit: 1, per: 'day', counts: 'toolCalls' });`;
const AGENT = `import { ScriptedModel } from 'hookbus/models';
export default { name: 'analyst', model: new ScriptedModel(['Hello'], { repeat: true }) };`;

test.for(['files from nats-config', 'a NATS credentials file'])(
  'the commands work over TLS with %s',
  async (kind, { site }) => {
    const tls = mutualTls(site);
    const files = { 'limited.ts': LIMITED, 'policy.ts': providerFile('policy'), 'agent.ts': AGENT };
    const { dir, run, start } = project(files, tls.env);
    const confined = kind === 'files from nats-config';
    const creds = (who) => (confined ? site.creds(who) : join(dir, 'user.creds'));
    const accounts = confined ? await site.configure(PLAN) : await operatorMode(creds(''));
    const { url } = await site.addServer(`${tls.config}\n${accounts}`);
    const as = (who) => ['--servers', url, '--creds', creds(who)];

    const port = await freePort();
    await start(['agent', 'agent.ts', '--port', String(port), ...as('agent-analyst')]).waitFor(/listening/);
    await start(['worker', 'limited.ts', ...as('team-red')]).waitFor(/ready/);
    await start(['worker', 'policy.ts'], { NATS_URL: url, NATS_CREDS: creds('team-blue') }).waitFor(/ready/);

    expect((await run(['run', 'hi'], { HOOKBUS_ADDRESS: `127.0.0.1:${port}` })).stdout).toContain('Hello');
    expect((await run(['ls', ...as('operator')])).stdout).toMatch(/mine\/count/);
    expect(await run(['disable', 'policy', ...as('operator')])).toMatchObject({ code: 0 });

    // The rate limit makes a connection of its own, which must follow the worker's flags.
    const bus = site.until(
      await connectBus({ servers: url, tls: tls.options, ...(await readCredentials(creds('agent-analyst'))) }),
    );
    expect(await act(bus, { tenant: 't1' })).toBe('ran');
    expect(await act(bus, { tenant: 't1' })).toMatch('The rate limit is reached');
  },
);

test('a client without a certificate is refused, and pointed to its TLS settings', async ({ site }) => {
  const { config, options } = mutualTls(site);
  const { url } = await site.addServer(config);
  for (const tls of [undefined, { ca: options.ca }]) {
    await expect(connectBus({ servers: url, tls })).rejects.toThrow("Check the server's TLS settings");
  }
});
