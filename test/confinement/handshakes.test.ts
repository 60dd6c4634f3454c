import { join } from 'node:path';
import { connectBus, connectKeyValue, connectOperator, readCredentials, serveHooks } from 'hookbus/bus';
import { afterEach, expect, vi } from 'vitest';
import { act, refusing } from '../bus/support/agents.js';
import { project } from '../cli/support.js';
import { mutualTls, operatorMode } from './support/secured.js';
import { test } from './support/site.js';

afterEach(() => vi.unstubAllEnvs());

/** A server that wants a client certificate and a NATS credentials file, and an environment that has both. */
async function secure(site) {
  const creds = join(project({}).dir, 'user.creds');
  const { config, env, options: tls } = mutualTls(site);
  const { url } = await site.addServer(`${config}\n${await operatorMode(creds)}`);
  const variables = { ...env, NATS_URL: url, NATS_CREDS: creds };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  return { servers: url, tls, ...(await readCredentials(creds)) };
}

test.for(['options', 'the environment'])(
  'every kind of connection shakes hands as told by %s',
  async (way, { site }) => {
    const stated = await secure(site);
    const options = way === 'options' ? stated : {};
    site.until(await serveHooks(refusing('policy'), options));
    const bus = site.until(await connectBus(options));
    const operator = site.until(await connectOperator(options));
    const counts = site.until(await connectKeyValue({ ...options, bucket: 'counts', ttlMs: 60_000 }));

    expect(await act(bus)).toBe('policy says no');
    expect(await operator.queues()).toEqual([]);
    await counts.update('ann', () => '1', AbortSignal.timeout(10_000));
    expect(await counts.get('ann')).toBe('1');
  },
);

test("with servers given, nothing that is missing is taken from the environment, and the error says what it's about", async ({
  site,
}) => {
  const { servers, tls, authenticator } = await secure(site);
  const stranger = mutualTls(site).options.ca;

  await expect(connectBus({ servers, tls })).rejects.toThrow('Check the credentials');
  await expect(connectBus({ servers, authenticator, tls: { ...tls, ca: stranger } })).rejects.toThrow(
    "Check the server's TLS settings",
  );
});

test('a client that is told to use TLS refuses a server without it', async ({ site }) => {
  const { port } = await site.addServer('');
  await expect(connectBus({ servers: `tls://127.0.0.1:${port}` })).rejects.toThrow("Check the server's TLS settings");
});
