import { hostname } from 'node:os';
import { BeforeInvocationEvent } from 'hookbus';
import { expect, it } from 'vitest';
import { expectShortFailure } from '../cli/support.js';
import { refuser, useBuses } from './rig.js';

const newBus = useBuses();
const policy = { service: 'policy', by: 'ada' };

it('binds the very next invocation, and tells a hook that it is a shadow', async () => {
  const { serve, connect, operator } = await newBus();
  const calls = [];
  await serve(refuser('policy', { calls }));
  const ask = await connect();

  expect(await ask()).toBe('Refused');
  await operator.order('disabled', policy);
  expect(await ask()).toBe('Done');
  await operator.order('shadowed', policy);
  expect(await ask()).toBe('Done');
  await expect.poll(() => calls).toEqual([false, true]);
  await operator.order('enabled', policy);
  expect(await ask()).toBe('Refused');
  expect(calls).toEqual([false, true, false]);
});

it("lets a hook's own order beat that of its service", async () => {
  const { serve, connect, operator } = await newBus();
  await serve({
    name: 'policy',
    registerHooks(registry) {
      for (const name of ['first', 'second']) {
        registry.addGuard(BeforeInvocationEvent, (event) => (event.cancel = name), { name });
      }
    },
  });
  const ask = await connect();

  await operator.order('disabled', { ...policy, hook: 'first' });
  expect(await ask()).toBe('second');
  await operator.order('disabled', policy);
  expect(await ask()).toBe('Done');
  await operator.order('enabled', { ...policy, hook: 'first' });
  expect(await ask()).toBe('first');
});

it('holds with no worker, and through a restart with a new version', async () => {
  const { serve, connect, operator } = await newBus();
  const worker = await serve(refuser('policy', { version: '1' }));
  const ask = await connect();
  await operator.order('disabled', { ...policy, hook: 'veto' });

  await worker.close();
  expect(await ask()).toBe('Done');
  await serve(refuser('policy', { version: '2' }));
  expect(await ask()).toBe('Done');
});

it('lapses with a new version if it names a hook by its position', async () => {
  const { serve, connect, operator } = await newBus();
  const worker = await serve(refuser('policy', { version: '1', hook: {} }));
  const ask = await connect();
  const [{ hooks }] = await operator.services();
  await operator.order('disabled', { ...policy, hook: hooks[0].name });
  expect(await ask()).toBe('Done');

  await worker.close();
  await serve(refuser('policy', { version: '2', hook: {} }));
  expect(await ask()).toBe('Refused');
  expect(await operator.services()).toMatchObject([{ inForce: [], orders: [{ mode: 'disabled' }] }]);
});

it.each(['disabled', 'shadowed'])('blocks an agent whose required service is %s', async (mode) => {
  const { serve, connect, operator } = await newBus();
  await serve(refuser('policy'));
  const ask = await connect({ require: ['policy'] });

  await operator.order(mode, policy);
  await expect(ask()).rejects.toMatchObject({
    code: 'unavailable',
    service: 'policy',
    message: expect.stringContaining('hookbus enable policy'),
  });
  await operator.order('enabled', policy);
  expect(await ask()).toBe('Refused');
});

it('takes orders from the command line, and lists who gave them and when', async () => {
  const { serve, connect, run } = await newBus();
  await serve(refuser('policy'));
  const ask = await connect();

  const [disabled, misspelt] = await Promise.all([run(['disable', 'policy']), run(['disable', 'policy/vto'])]);
  expect(disabled.code).toBe(0);
  expectShortFailure(misspelt, '"policy" has no hook named "vto". It has veto.');
  expect(await ask()).toBe('Done');
  await run(['enable', 'policy', '--by', 'ada']);
  expect(await ask()).toBe('Refused');
  await run(['shadow', 'policy/veto', '--by', 'bo\n\u001b[2J']);

  const { stdout } = await run(['ls', '--log']);
  const time = String.raw`\d{4}-\S+Z`;
  expect(stdout).toContain('guard (shadowed)');
  expect(stdout).toMatch(new RegExp(String.raw`IN FORCE.*\npolicy/veto +shadowed +bo \\u001b\[2J +${time}\n\n`));
  expect(stdout).toMatch(
    new RegExp(
      String.raw`LOG.*\npolicy +registered .*\npolicy +disabled +\S+@${hostname()} +${time}\npolicy +enabled +ada `,
    ),
  );
});
