import { BeforeModelCallEvent, MessageAddedEvent, textOf } from 'hookbus';
import { connectKeyValue } from 'hookbus/bus';
import { describe } from 'vitest';
import { act, chatAgent, guard, patterned, pdf, provider, refusing, texts } from '../bus/support/agents.js';
import { read, say } from '../bus/support/sessions.js';
import { skipOnOldNats } from '../support/old-nats.js';
import { test } from './support/site.js';

skipOnOldNats();

const observer = (name, observe) =>
  provider(name, (registry) => registry.addObserver(MessageAddedEvent, observe, { name: 'log' }));

describe.concurrent('on a confined server', () => {
  test("a team's guard binds, the operator hears it and orders it about, and conversations are stored", async ({
    site,
    expect,
  }) => {
    await site.start();
    const [bus, operator] = await Promise.all([site.bus(), site.operator()]);
    const { replica } = await site.serve('team-blue', refusing('policy'));
    const heard = [];
    site.until(await operator.tail(({ outcome }) => heard.push(outcome)), (stop) => stop());

    expect(await act(bus)).toBe('policy says no');
    await expect.poll(() => heard).toContain('cancelled');
    expect(await operator.services()).toMatchObject([{ name: 'policy', replicas: [{ id: replica }] }]);
    await operator.order('disabled', { service: 'policy', by: 'ann' });
    expect(await act(bus)).toBe('ran');

    await say(bus, 'talk', 'one');
    await say(bus, 'talk', 'two');
    expect(texts((await read(bus, 'talk')).transcript)).toEqual(['one', 'ok', 'two', 'ok']);
  });

  test('large events reach a callback and an observer, and a large change comes back', async ({ site, expect }) => {
    const bus = await (await site.start()).bus();
    const bytes = patterned(1_200_000);
    const seen = [];
    const enlarge = (event) =>
      (event.systemPrompt = 'x'.repeat(event.messages[0].content[1].document.source.bytes.length));
    await site.serve(
      'team-red',
      provider('mine', (registry) => registry.addCallback(BeforeModelCallEvent, enlarge)),
    );
    await site.serve(
      'team-red',
      observer('spare', ({ message }) => seen.push(message.content[1]?.document.source.bytes)),
    );

    const agent = chatAgent({ bus });
    await agent.invoke([{ text: 'read' }, pdf(bytes)]);

    expect(agent.model.requests[0].systemPrompt).toHaveLength(bytes.length);
    await expect.poll(() => seen.length).toBe(2);
    expect(Buffer.compare(seen[0], bytes)).toBe(0);
    const operator = await site.operator();
    await expect.poll(() => operator.queues()).toMatchObject([{ service: 'spare', bytes: 0 }]);
  });

  // The operator's own worker stands for a recorder, whose service is no team's.
  test.for([
    ['team-blue', 'policy'],
    ['operator', 'recorder'],
  ])('an observer of %s catches up, sets aside and gets what is requeued', async ([who, service], { site, expect }) => {
    await site.start();
    const [bus, operator] = await Promise.all([site.bus(), site.operator()]);
    const seen = [];
    let broken = true;
    const audit = observer(service, ({ message }) => {
      if (broken && message.role === 'user') throw new Error('broken');
      seen.push(textOf(message));
    });
    await (await site.serve(who, audit)).close();
    await operator.deleteQueue(service, 'log');
    expect(await operator.queues()).toEqual([]);

    await chatAgent({ bus }).invoke('hi');
    expect(await operator.queues()).toMatchObject([{ service, observer: 'log', waiting: 2 }]);
    await site.serve(who, audit, { observerRetryDelaysMs: [1] });
    await expect.poll(() => operator.queues()).toMatchObject([{ waiting: 0, setAside: 1 }]);
    expect(await operator.setAside(service, 'log')).toMatchObject([{ failure: 'threw' }]);
    broken = false;
    expect(await operator.requeue(service, 'log')).toBe(1);
    await expect.poll(() => seen).toEqual(['ok', 'hi']);
  });

  test("a team's new release takes over, and the operator goes back to the old one", async ({ site, expect }) => {
    await site.start();
    const [bus, operator] = await Promise.all([site.bus(), site.operator()]);
    for (const version of ['1', '2']) {
      await site.serve(
        'team-blue',
        guard('policy', (event) => (event.cancel = `${version} says no`), { version }),
      );
      expect(await act(bus)).toBe(`${version} says no`);
    }
    await operator.promote('policy', { release: '1', by: 'ann' });
    expect(await act(bus)).toBe('1 says no');
  });

  test('a candidate is tried, and withdraws', async ({ site, expect }) => {
    await site.start();
    const [bus, operator] = await Promise.all([site.bus(), site.operator()]);
    const shadows = [];
    await site.serve(
      'team-blue',
      guard('policy', () => {}),
    );
    const candidate = await site.serve(
      'team-blue',
      guard('policy', ({ shadow }) => void shadows.push(shadow)),
      { shadow: true },
    );

    expect(await act(bus)).toBe('ran');
    await expect.poll(() => shadows).toEqual([true]);
    await candidate.close();
    expect(await operator.services()).toMatchObject([{ candidate: false }]);
  });

  test('an agent is told that a service has no responders, whatever other teams subscribe to', async ({
    site,
    expect,
  }) => {
    await (await site.start()).bus();
    await (await site.serve('team-blue', refusing('policy'))).close();
    const [red, agent] = await Promise.all([site.client('team-red'), site.client('agent-analyst')]);
    red.subscribe('>');
    await red.flush();
    const ask = () => agent.request('hookbus.default.svc.policy.replica.any').catch((error) => error.message);
    await expect.poll(ask).toMatch('no responders');
  });

  test('each team has key-value buckets of its own', async ({ site, expect }) => {
    await site.start();
    const open = async (who) =>
      site.until(await connectKeyValue({ ...(await site.as(who)), bucket: 'counts', ttlMs: 60_000 }));
    const [red, blue] = await Promise.all([open('team-red'), open('team-blue')]);
    await red.update('ann', () => '1', AbortSignal.timeout(10_000));
    expect([await red.get('ann'), await blue.get('ann')]).toEqual(['1', undefined]);
  });

  test('the wrong credentials are refused with the reason', async ({ site, expect }) => {
    await (await site.start()).bus();
    await expect(site.serve('team-red', refusing('policy'))).rejects.toThrow(/"policy".*lists it under this team/);
    await expect(site.serve('team-red', refusing('mine'), { role: undefined })).rejects.toThrow(
      /Permissions Violation/,
    );
    await expect(site.serve('agent-analyst', refusing('mine'))).rejects.toThrow(/Permissions Violation/);
    await expect(site.bus(await site.as('team-red'))).rejects.toThrow("A team's credentials can only serve hooks");
    await expect(site.bus({ authenticator: undefined })).rejects.toThrow('Check the credentials');
  });
});
