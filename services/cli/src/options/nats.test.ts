import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { afterEach, beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { connectOptionsFrom } from './nats.js';

// Stubbed, so that what the flags leave in them is undone.
beforeEach(() => {
  for (const name of ['NATS_URL', 'HOOKBUS_NAMESPACE', 'NATS_CREDS']) vi.stubEnv(name, '');
});
afterEach(() => vi.unstubAllEnvs());

function fileWith(text: string): string {
  const dir = mkdtempSync(join(tmpdir(), 'hookbus-options-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, 'file'), text);
  return join(dir, 'file');
}

it('takes an empty variable as not set', async () => {
  for (const name of ['NATS_USER', 'NATS_TOKEN', 'NATS_CA']) vi.stubEnv(name, '');
  expect(await connectOptionsFrom({ servers: '', namespace: '', creds: '' })).toEqual({});
});

it('reads the TLS files, and wants a certificate and its key together', async () => {
  vi.stubEnv('NATS_CA', fileWith('ca')).stubEnv('NATS_CERT', fileWith('cert'));
  await expect(connectOptionsFrom({})).rejects.toThrow('NATS_CERT and NATS_KEY go together');
  vi.stubEnv('NATS_KEY', fileWith('key'));
  expect((await connectOptionsFrom({})).tls).toEqual({ ca: 'ca', cert: 'cert', key: 'key' });
});

it('signs in with a credentials file', async () => {
  const user = nkeys.createUser();
  const block = (name: string, text: string) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n`;
  const creds = fileWith(
    block('NATS USER JWT', 'a.b.c') + block('USER NKEY SEED', Buffer.from(user.getSeed()).toString()),
  );
  const [authenticator] = [(await connectOptionsFrom({ creds })).authenticator].flat();
  expect(authenticator?.('nonce')).toMatchObject({ jwt: 'a.b.c', nkey: user.getPublicKey() });
});

it('names a credentials file that is missing or is something else', async () => {
  const creds = fileWith('not credentials');
  await expect(connectOptionsFrom({ creds })).rejects.toThrow(`${creds} is not a NATS credentials file`);
  await expect(connectOptionsFrom({ creds: `${creds}.gone` })).rejects.toThrow(/\.gone: .*no such file.*NATS_CREDS/);
});
