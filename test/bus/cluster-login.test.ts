import { connect } from '@nats-io/transport-node';
import { freePort, startNats } from 'hookbus/testing';
import { expect, onTestFinished, test } from 'vitest';
import { connectOrGiveUp } from '../../libs/bus/src/login-attempts.js';
import { skipOnOldNats } from '../support/old-nats.js';

skipOnOldNats();

test('a login that a cluster refuses is an error, and does not go round its servers for ever', async () => {
  const ports = [await freePort(), await freePort(), await freePort()];
  const routes = JSON.stringify(ports.map((port) => `nats://127.0.0.1:${port}`));
  const [{ url: servers }] = await Promise.all(
    ports.map(async (port) => {
      const config = `authorization { token: right }\ncluster { name: bus, listen: "127.0.0.1:${port}", routes: ${routes} }`;
      const nats = await startNats({ config, jetstream: false });
      onTestFinished(nats.stop);
      return nats;
    }),
  );
  const member = await connect({ servers, token: 'right' });
  onTestFinished(() => member.close());
  await expect.poll(() => member.info.connect_urls).toHaveLength(3);

  await expect(connectOrGiveUp({ servers, token: 'wrong', ignoreAuthErrorAbort: true })).rejects.toThrow(
    'refused the login',
  );
  await (await connectOrGiveUp({ servers, token: 'right' })).close();
});
