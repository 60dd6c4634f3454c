import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Kvm } from '@nats-io/kv';
import { connect } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../free-port.js';
import { startNats } from './start-nats.js';

async function start(options) {
  const nats = await startNats(options);
  onTestFinished(nats.stop);
  return nats;
}

async function withClient({ url }, use) {
  const connection = await connect({ servers: url, reconnect: false, timeout: 5000 });
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}

const infoOf = (nats) => withClient(nats, (connection) => connection.info);
const isUp = (nats) => infoOf(nats).then(Boolean, () => false);
const createBucket = (nats) => withClient(nats, (connection) => new Kvm(connection).create('kept'));
const countBuckets = (nats) => withClient(nats, async (connection) => (await new Kvm(connection).list().next()).length);

test('it serves JetStream on loopback until it is stopped, and leaves nothing behind', async () => {
  const nats = await start();
  expect(await infoOf(nats)).toMatchObject({ host: '127.0.0.1', port: nats.port, jetstream: true });
  expect(existsSync(nats.storeDir)).toBe(true);

  await nats.stop();
  expect(await isUp(nats)).toBe(false);
  expect(existsSync(nats.storeDir)).toBe(false);
  await expect(nats.restart()).rejects.toThrow('stopped for good');
});

test('it takes a port, a config and no JetStream', async () => {
  const port = await freePort();
  const info = await infoOf(await start({ port, jetstream: false, config: 'max_payload: 2048' }));
  expect(info).toMatchObject({ port, max_payload: 2048 });
  expect(info.jetstream).toBeFalsy();
});

test("the caller's store outlives the server", async () => {
  const storeDir = await mkdtemp(join(tmpdir(), 'hookbus-test-'));
  onTestFinished(() => rm(storeDir, { recursive: true }));
  const first = await start({ storeDir });
  await createBucket(first);
  await first.stop();
  expect(await countBuckets(await start({ storeDir }))).toBe(1);
});

test('a restart keeps the port, and the store unless it is wiped', async () => {
  const nats = await start();
  const { pid } = nats;
  await createBucket(nats);
  await nats.kill('SIGKILL');
  expect(await isUp(nats)).toBe(false);

  await nats.restart();
  expect(nats.pid).not.toBe(pid);
  expect(await countBuckets(nats)).toBe(1);
  await nats.restart({ wipe: true });
  expect(await countBuckets(nats)).toBe(0);
});

test('stopping during a restart leaves no server', async () => {
  const nats = await start();
  const restarted = nats.restart();
  await Promise.resolve();
  await Promise.allSettled([restarted, nats.stop()]);
  expect(await isUp(nats)).toBe(false);
});

test("a failed start gives the server's own reason", async () => {
  const { port } = await start();
  await expect(startNats({ port })).rejects.toThrow(new RegExp(`127.0.0.1:${port}.*Choose another port`));
  await expect(startNats({ config: 'nonsense: 1' })).rejects.toThrow('unknown field "nonsense"');
  await expect(startNats({ config: 'nonsense: 1' })).rejects.toBeInstanceOf(SetupError);
});

describe.skipIf(process.platform === 'win32')('signals', () => {
  /** Runs the built code in a process group of its own, as a shell runs a command. */
  async function startParent(setUp) {
    const program = `
      import { startNats } from 'hookbus/internal/local/nats';
      const nats = await startNats();
      ${setUp};
      console.log(JSON.stringify(nats));`;
    const parent = spawn(process.execPath, ['--input-type=module', '--eval', program], {
      cwd: import.meta.dirname,
      detached: true,
    });
    onTestFinished(() => void parent.kill('SIGKILL'));
    const output = createInterface({ input: parent.stdout });
    const [line] = await once(output, 'line');
    return { parent, output, nats: JSON.parse(line) };
  }

  test('a frozen server can be stopped', async () => {
    const nats = await start();
    await nats.kill('SIGSTOP');
    await nats.stop();
    expect(() => process.kill(nats.pid, 0)).toThrow('ESRCH');
  });

  test.each([
    ['exits', 'process.exit()'],
    ['throws', 'throw new Error()'],
    ['dies of Ctrl-C', 'process.kill(-process.pid, "SIGINT")'],
    ['is killed', 'process.kill(process.pid, "SIGKILL")'],
  ])('the server and its store go when the parent %s', async (_how, ending) => {
    const { parent, nats } = await startParent(`await nats.restart(); process.stdin.on('data', () => { ${ending} })`);
    expect(await isUp(nats)).toBe(true);
    parent.stdin.write('\n');
    await expect.poll(() => isUp(nats)).toBe(false);
    await expect.poll(() => existsSync(nats.storeDir)).toBe(false);
  });

  test('Ctrl-C leaves the server up until its parent stops it', async () => {
    const { parent, output, nats } = await startParent(`
      process.on('SIGINT', () => console.log('draining'));
      process.stdin.resume().on('end', nats.stop)`);
    process.kill(-Number(parent.pid), 'SIGINT');
    await once(output, 'line');
    expect(await isUp(nats)).toBe(true);

    parent.stdin.end();
    expect(await once(parent, 'exit')).toEqual([0, null]);
    expect(await isUp(nats)).toBe(false);
  });
});
