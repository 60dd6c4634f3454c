import { BeforeInvocationEvent } from 'hookbus';
import { expect, it } from 'vitest';
import { expectShortFailure } from '../cli/support.js';
import { refuser, useBuses } from './rig.js';

const newBus = useBuses();

it('filters decisions, and shows content and reasons only when asked', async () => {
  const { serve, connect, start, run } = await newBus();
  await serve(refuser('policy', { reason: 'REASON\n\u001b[2J\u009b' }));
  await serve({
    name: 'privacy',
    registerHooks(registry) {
      const redact = (event) => (event.messages[0].content[0].text = 'REDACTED');
      registry.addCallback(BeforeInvocationEvent, redact, { name: 'redact' });
    },
  });
  const ask = await connect();
  const plain = start(['tail', '--json', '--agent', 'cl*', '--event', 'BeforeInvocation', '--outcome', 'cancelled']);
  const full = start(['tail', '--content', '--service', 'p*y']);
  const misspelt = run(['tail', '--outcome', 'refused']);
  await Promise.all([plain.waitFor(/Listening/), full.waitFor(/Listening/)]);

  await ask('SECRET', { name: 'other' });
  await ask('SECRET');
  await Promise.all([plain.waitFor(/"clerk".*\n/), full.waitFor(/clerk.*veto.*\n/)]);
  const [filtered, shown] = await Promise.all([plain.stop('SIGINT'), full.stop('SIGINT')]);

  expect(filtered.code).toBe(0);
  expect(JSON.parse(filtered.stdout)).toMatchObject({ agent: 'clerk', service: 'policy', outcome: 'cancelled' });
  expect(filtered.stdout).not.toMatch(/REASON|REDACTED|SECRET/);
  expect(shown.stdout).toMatch(/other +BeforeInvocation +privacy\/redact +changed messages.*REDACTED/);
  expect(shown.stdout).toContain(String.raw`"REASON\n\u001b[2J\u009b"`);
  expect(shown.stdout).not.toContain('SECRET');
  expectShortFailure(await misspelt, 'Give any of ok, changed, cancelled');
});
