import { AfterInvocationEvent, BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';
import { describe } from 'vitest';
import { act, guard, provider, refusing, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';

const by = 'operator';
const verdicts = async (bus) => new Set(await Promise.all(Array.from({ length: 20 }, () => act(bus))));

/** The same hook in every version, so that only its verdict tells which one judged. */
const saying = (version, settings = {}) =>
  guard('policy', (event) => (event.cancel = version), { version, ...settings });

const lenient = guard('policy', () => {});
const strict = provider('policy', (registry) => {
  registry.addGuard(BeforeToolCallEvent, () => {}, { name: 'judge' });
  registry.addGuard(BeforeToolCallEvent, (event) => (event.cancel = 'no'), { name: 'added' });
});

describe.concurrent('a new release', () => {
  test('takes every new invocation, though only its code is stricter', async ({ rig, expect }) => {
    const old = await rig.serve(lenient, { release: 'build-1' });
    await rig.serve(refusing('policy'), { release: 'build-2' });
    expect(await verdicts(await rig.bus())).toEqual(new Set(['policy says no']));
    await expect.poll(() => old.standsBy).toMatch(/^it was replaced by \w+$/);
    expect(old.serving).toBe(false);
  });

  test('fails no invocation as it rolls out', async ({ rig, expect }) => {
    const old = await rig.serve(saying('1'), { drainMs: 20_000 });
    const bus = await rig.bus();
    const seen = new Set();
    let deploying = true;
    const traffic = Array.from({ length: 4 }, async () => {
      while (deploying && bus.connected) seen.add(await act(bus).catch(({ message }) => message));
    });
    await expect.poll(() => seen.has('1')).toBe(true);
    await rig.serve(saying('2'));
    await old.close();
    await expect.poll(() => seen.has('2')).toBe(true);
    deploying = false;
    await Promise.all(traffic);
    expect(seen).toEqual(new Set(['1', '2']));
  });

  test('leaves an open invocation where it is, and takes it over when its replica leaves', async ({ rig, expect }) => {
    await rig.serve(saying('1'));
    const bus = await rig.bus();
    const during = async (change) => {
      const agent = toolAgent({ bus });
      agent.hooks.addCallback(BeforeInvocationEvent, change, { timeoutMs: 20_000 });
      return (await agent.invoke('go')).text;
    };
    let second;
    expect(await during(async () => void (second = await rig.serve(saying('2'))))).toBe('1');
    const replace = async () => {
      await rig.serve(saying('3'));
      await second.close();
    };
    expect(await during(replace)).toBe('3');
  });

  test('stays current when its replicas are gone, until the old one is promoted', async ({ rig, expect }) => {
    const old = await rig.serve(lenient);
    const bus = await rig.bus();
    await (await rig.serve(strict)).close();
    await expect(act(bus)).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('hookbus promote policy'),
    });

    const promotions = await (await rig.operator()).promote('policy', { by });
    expect(promotions).toMatchObject([{ release: old.release, loosens: ['drops the hook added'] }]);
    expect(await act(bus)).toBe('ran');
    await expect.poll(() => old.serving).toBe(true);
  });

  test('never hands an open invocation to an earlier one', async ({ rig, expect }) => {
    await rig.serve(saying('1'));
    const current = await rig.serve(saying('2'));
    const agent = toolAgent({ bus: await rig.bus() });
    agent.hooks.addCallback(BeforeInvocationEvent, () => current.close());
    await expect(agent.invoke('go')).rejects.toMatchObject({ code: 'unavailable', hook: 'judge' });
  });

  test('is not stood in for while its replicas are only silent', async ({ rig, expect }) => {
    await rig.serve(saying('1'));
    const current = await rig.serve(saying('2', { timeoutMs: 300 }));
    await current.close();
    // To an agent, this is a frozen replica of that release: subscribed, and never answering.
    const { nats } = await rig.client();
    nats.subscribe(rig.subject('policy', `replica.${current.release}`));
    await nats.flush();
    await expect(act(await rig.bus())).rejects.toMatchObject({ code: 'timeout', hook: 'judge' });
  });
});

describe.concurrent('a release stands by', () => {
  test('once it is replaced, however often it restarts', async ({ rig, expect }) => {
    await (await rig.serve(saying('1'))).close();
    await rig.serve(saying('2'));
    expect((await rig.serve(saying('1'))).standsBy).toMatch('replaced');
    expect(await verdicts(await rig.bus())).toEqual(new Set(['2']));
  });

  test('if it loosens, and says why and what to do', async ({ rig, expect }) => {
    await rig.serve(saying('1'));
    const warnings = [];
    const logger = { info() {}, warn: (fields, message) => warnings.push({ message, ...fields }) };
    const typo = await rig.serve(saying('2', { agents: ['agnet'] }), { logger });
    const bus = await rig.bus();
    expect(await verdicts(bus)).toEqual(new Set(['1']));
    expect(warnings).toMatchObject([
      {
        message: 'standing by',
        reason: 'it narrows the agents of judge',
        advice: expect.stringContaining(`hookbus promote policy ${typo.release}`),
      },
    ]);
    await typo.close();
    expect(await act(bus)).toBe('1');
  });

  test('though a later one has since loosened as much', async ({ rig, expect }) => {
    await rig.serve(saying('1'));
    await rig.serve(saying('2', { onFailure: 'continue' }));
    await rig.serve(saying('3', { onFailure: 'continue' }), { promote: true });
    expect((await rig.serve(saying('2', { onFailure: 'continue' }))).standsBy).toBe('it lets judge fail open');
    expect(await act(await rig.bus())).toBe('3');
  });

  test('when it restarts with the consent that it has used', async ({ rig, expect }) => {
    await rig.serve(strict);
    const bus = await rig.bus();
    await rig.serve(lenient, { promote: true });
    expect(await act(bus)).toBe('ran');
    await (await rig.operator()).promote('policy', { by });
    await rig.serve(lenient, { promote: true });
    expect(await verdicts(bus)).toEqual(new Set(['no']));
  });

  test("and reads no observer's queue until it is promoted", async ({ rig, expect }) => {
    const seen = [];
    const audit = (version) =>
      provider('audit', (registry) => registry.addObserver(AfterInvocationEvent, () => void seen.push(version)), {
        version,
      });
    const old = await rig.serve(audit('1'));
    const current = await rig.serve(audit('2'));
    await expect.poll(() => old.serving).toBe(false);
    await rig.serve(audit('1'));
    const [bus, operator] = [await rig.bus(), await rig.operator()];
    for (let count = 0; count < 5; count++) await act(bus);
    await expect.poll(() => seen).toEqual(Array(5).fill('2'));

    await current.close();
    await act(bus);
    await operator.promote('audit', { release: '1', by });
    await expect.poll(() => seen.slice(5)).toEqual(['1']);
  });

  test('until its service is removed, which forgets it', async ({ rig, expect }) => {
    await rig.serve(saying('1'));
    const removed = await rig.serve(saying('2'));
    await (await rig.operator()).remove('policy');
    await expect.poll(() => removed.standsBy).toBe('it was removed');
    await rig.serve(saying('1'));
    expect(await verdicts(await rig.bus())).toEqual(new Set(['1']));
  });
});

describe.concurrent('the services of one process', () => {
  const other = (version) => guard('other', () => {}, { version });
  async function serveBoth(rig, providers, { onTestFinished }) {
    const workers = await serveHooks(providers, { ...rig.options, drainMs: 0 });
    onTestFinished(async () => {
      await Promise.all(workers.map((worker) => worker.close()));
    });
    return workers;
  }

  test('stand by together, and are promoted together', async ({ rig, expect, onTestFinished }) => {
    await serveBoth(rig, [other('1'), strict], { onTestFinished });
    const workers = await serveBoth(rig, [other('2'), lenient], { onTestFinished });
    expect(workers.map(({ standsBy }) => standsBy)).toEqual([
      'it runs in one process with policy, which stands by',
      'it drops the hook added',
    ]);
    const promotions = await (await rig.operator()).promote('policy', { by });
    expect(promotions.map(({ release }) => release)).toEqual([workers[1].release, workers[0].release]);
    await expect.poll(() => workers.map(({ serving }) => serving)).toEqual([true, true]);
  });

  test('include a new one, which blocks nothing when the process is stopped', async ({
    rig,
    expect,
    onTestFinished,
  }) => {
    await rig.serve(strict);
    const [added] = await serveBoth(rig, [refusing('added'), lenient], { onTestFinished });
    expect(await (await rig.operator()).services()).toMatchObject([
      { name: 'added', release: undefined, releases: [{ standsBy: expect.stringContaining('with policy') }] },
      { name: 'policy' },
    ]);
    await added.close();
    expect(await act(await rig.bus())).toBe('no');
  });

  test('stay together when two operators promote at once', async ({ rig, expect, onTestFinished }) => {
    for (const version of ['1', '2', '3']) await serveBoth(rig, [other(version), saying(version)], { onTestFinished });
    const [first, second] = [await rig.operator(), await rig.operator()];
    await Promise.any([first.promote('other', { release: '1', by }), second.promote('policy', { release: '2', by })]);
    const versions = async () => [...new Set((await first.services()).map(({ version }) => version))];
    await expect.poll(versions).toEqual([expect.stringMatching(/1|2/)]);
  });

  test('become current once the one that held them back is mended', async ({ rig, expect, onTestFinished }) => {
    await serveBoth(rig, [other('1'), strict], { onTestFinished });
    await serveBoth(rig, [other('2'), lenient], { onTestFinished });
    const mended = await serveBoth(rig, [other('2'), strict], { onTestFinished });
    expect(mended.map(({ serving }) => serving)).toEqual([true, true]);
  });
});

describe.concurrent('a promotion', () => {
  test('takes an id, its start, a label or a version, and binds the next invocation', async ({ rig, expect }) => {
    const first = await rig.serve(saying('1'));
    await rig.serve(saying('2'), { release: 'image:2' });
    const third = await rig.serve(saying('3'));
    const [bus, operator] = [await rig.bus(), await rig.operator()];
    const names = [
      [first.release, '1'],
      ['image:2', '2'],
      [third.release.slice(0, 6), '3'],
      ['1', '1'],
    ];
    for (const [release, verdict] of names) {
      await operator.promote('policy', { release, by });
      expect(await act(bus)).toBe(verdict);
    }
  });

  test('is refused with the cause, and changes nothing', async ({ rig, expect }) => {
    const operator = await rig.operator();
    const promote = (release?) => operator.promote('policy', { release, by });
    await expect(promote()).rejects.toThrow('No service named "policy"');
    await (await rig.serve(saying('1'))).close();
    await rig.serve(saying('2'));
    await expect(promote()).rejects.toThrow('No release of "policy" stands by');
    await expect(promote('1')).rejects.toThrow('has no running replica');
    await expect(promote('9')).rejects.toThrow(/has no release "9". These are running: \w+ \(version "2"\)/);
    await rig.serve(saying('3'));
    await rig.serve(saying('4'));
    await expect(promote()).rejects.toThrow('Several releases of "policy" stand by');
    expect(await act(await rig.bus())).toBe('4');
  });

  test('by two operators at once lets one win, and tells the other', async ({ rig, expect }) => {
    for (const version of ['1', '2', '3']) await rig.serve(saying(version));
    const operators = [await rig.operator(), await rig.operator()];
    const results = await Promise.allSettled(
      operators.map((operator, index) => operator.promote('policy', { release: `${index + 1}`, by })),
    );
    const winner = results.findIndex(({ status }) => status === 'fulfilled');
    expect(results[1 - winner].reason.message).toMatch(/^Not promoted, as \w+ became the current release/);
    expect(await act(await rig.bus())).toBe(`${winner + 1}`);
  });

  test('is on record, with every other change to the chain', async ({ rig, expect }) => {
    const first = await rig.serve(saying('1'));
    await rig.serve(saying('1'));
    const second = await rig.serve(saying('2', { shadow: true }));
    await (await rig.serve(saying('3'), { shadow: true })).close();
    const operator = await rig.operator();
    await operator.promote('policy', { by: 'promoter' });
    await operator.order('disabled', { service: 'policy', hook: 'judge', by: 'disabler' });
    await operator.services();
    await operator.remove('policy', { by: 'remover' });
    expect(await operator.log()).toMatchObject([
      { action: 'registered', release: first.release, detail: 'version 1', by: first.replica, at: expect.any(Date) },
      { action: 'registered', release: second.release, detail: 'version 2, stands by: it shadows judge' },
      { action: 'registered', detail: 'a candidate' },
      { action: 'removed', detail: 'a candidate' },
      { action: 'promoted', release: second.release, detail: 'version 2, it shadows judge', by: 'promoter' },
      { action: 'disabled', hook: 'judge', by: 'disabler' },
      { action: 'removed', by: 'remover' },
      { action: 'enabled', by: 'remover' },
    ]);
  });
});

describe.concurrent('after NATS loses its store in a roll-out', () => {
  test('the old replicas bring back the new release', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const old = await rig.serve(saying('1'));
    const current = await rig.serve(saying('2'));
    await expect.poll(() => old.serving).toBe(false);
    await current.close();
    await nats.restart({ wipe: true });

    const operator = await rig.operator();
    await expect.poll(() => operator.services()).toMatchObject([{ release: current.release }]);
    await expect(act(await rig.bus())).rejects.toMatchObject({ code: 'unavailable' });
  });

  test('an agent keeps to the new release, though an old pod registers first', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    await (await rig.serve(saying('1'))).close();
    const current = await rig.serve(saying('2'));
    const bus = await rig.bus();
    await current.close();
    await nats.restart({ wipe: true });
    const old = await rig.serve(saying('1'));

    await expect.poll(() => bus.connected).toBe(true);
    await expect(act(bus)).rejects.toMatchObject({ code: 'unavailable', hook: 'judge' });
    await expect.poll(() => old.serving).toBe(false);
    await rig.serve(saying('2'));
    expect([await act(bus), await act(await rig.bus())]).toEqual(['2', '2']);
  });
});
