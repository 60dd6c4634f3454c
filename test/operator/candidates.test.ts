import { BeforeInvocationEvent, textOf } from 'hookbus';
import { ScriptedModel } from 'hookbus/testing';
import { expect, it } from 'vitest';
import { refuser, useBuses } from './rig.js';

const newBus = useBuses();

const rewriter = (version, text) => ({
  name: 'policy',
  version,
  registerHooks(registry) {
    registry.addCallback(BeforeInvocationEvent, (event) => (event.messages[0].content[0].text += text), {
      name: 'rewrite',
    });
  },
});

it('changes nothing, and is recorded beside the live version', async () => {
  const { serve, connect } = await newBus();
  let decisions = [];
  await serve(rewriter('1', ' live'));
  await serve(rewriter('2', ' candidate'), { shadow: true });
  await serve(refuser('newcomer'), { shadow: true });
  await serve({
    name: 'audit',
    registerHooks: (registry) => registry.addObserver(BeforeInvocationEvent, (event) => (decisions = event.decisions)),
  });
  const ask = await connect();

  const model = new ScriptedModel([({ messages }) => textOf(messages[0])]);
  expect(await ask('hi', { model })).toBe('hi live');
  await expect
    .poll(() => decisions.filter(({ replica }) => replica).map((d) => [d.service, d.version, d.shadow, d.outcome]))
    .toEqual([
      ['policy', '2', true, 'changed'],
      ['policy', '1', false, 'changed'],
      ['newcomer', undefined, true, 'cancelled'],
    ]);
});

it("doesn't count as a required service", async () => {
  const { serve, connect } = await newBus();
  await serve(rewriter('2', ''), { shadow: true });
  const ask = await connect({ require: ['policy'] });
  await expect(ask()).rejects.toThrow('required but not registered');
});

it('leaves the catalog with its last replica', async () => {
  const { serve, operator } = await newBus();
  const candidate = () => serve(refuser('policy'), { shadow: true });
  const [first, last] = await Promise.all([candidate(), candidate(), serve(refuser('policy'))]);
  const listed = async () => (await operator.services()).map((service) => service.candidate);

  await first.close();
  expect(await listed()).toEqual([false, true]);
  await last.close();
  expect(await listed()).toEqual([false]);
});
