import { BeforeInvocationEvent, ModelTextEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { expect, it, onTestFinished } from 'vitest';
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

it("shows a stream hook's whole reply, but never the text that a callback still holds", async () => {
  const { serve, start, options } = await newBus();
  const mask = (event) => {
    const unfinished = /\S*$/.exec(event.text)[0];
    event.text = event.text.slice(0, event.text.length - unfinished.length).replace(/sk-\w+/g, '[KEY]') + unfinished;
    event.hold = unfinished.length;
  };
  const veto = (event) => void (event.cancel = event.text.includes('refund'));
  await serve({
    name: 'style',
    split: 'any',
    registerHooks(registry) {
      registry.addCallback(ModelTextEvent, mask, { name: 'mask' });
      registry.addGuard(ModelTextEvent, veto, { name: 'veto' });
    },
  });
  const bus = await connectBus(options);
  onTestFinished(() => bus.close());
  const tail = start(['tail', '--content', '--json', '--event', 'ModelText']);
  await tail.waitFor(/Listening/);

  // The model goes on only once the caller has its first words, and then waits to be stopped.
  let say;
  const generate = (_request, { onText }) => {
    say = onText;
    say('Use sk-1 ');
    return new Promise<never>(() => {});
  };
  for await (const { type } of new Agent({ model: { modelId: 'm', provider: 'test', generate }, bus }).stream('hi')) {
    if (type === 'text') say('or sk-2 for a refund sk-HELD');
  }

  await Promise.all([tail.waitFor(/"mask".*\n/), tail.waitFor(/"veto".*\n/)]);
  const { stdout } = await tail.stop('SIGINT');
  const lines = stdout.trim().split('\n');
  const text = 'Use [KEY] or [KEY] for a refund ';
  expect(lines.map((line) => JSON.parse(line).content.text)).toEqual([text, text]);
  expect(stdout).not.toMatch(/sk-|"hold"/);
});
