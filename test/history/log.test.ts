import { randomBytes } from 'node:crypto';
import { BeforeInvocationEvent, ModelTextEvent } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { DecisionLog } from 'hookbus/guards';
import { ScriptedModel } from 'hookbus/models';
import { describe } from 'vitest';
import { calls } from '../../libs/testing/src/conformance/conversation.js';
import { act, chatAgent, gate, guard, provider, toolAgent } from '../bus/support/agents.js';
import { hopsOf, record, runsIn, test } from './support.js';

const scoring = guard('policy', (event) => {
  event.evidence = { score: 0.93, rule: 'limit' };
  event.cancel = 'Over the limit';
});
const echo = tool({ name: 'echo', description: 'Echoes', inputSchema: { type: 'object' }, run: () => 'MARKER' });

describe.concurrent('DecisionLog', () => {
  test('a run is one record, with its decisions and no content, and costs the agent one write', async ({
    rig,
    site,
    expect,
  }) => {
    const [{ replica }] = await Promise.all([rig.serve(scoring), rig.serve(site.log())]);
    const bus = await rig.bus();
    const model = new ScriptedModel([calls('echo', { to: 'MARKER' }), 'MARKER']);
    const attributes = { tenant: 'acme', customer: 7, token: 'MARKER' };
    const result = await new Agent({ model, tools: [echo], bus, sessionId: 's1' }).invoke('MARKER', { attributes });

    const [run] = await runsIn(site.history, 1);
    expect(JSON.stringify(run)).not.toContain('MARKER');
    expect(run).toMatchObject({
      sessionId: 's1',
      outcome: 'refused',
      refusals: 1,
      modelId: 'scripted',
      usage: result.usage,
    });
    expect(run.attributes).toEqual({ tenant: 'acme', customer: '7' });
    const [hop] = hopsOf(run, 'policy');
    expect(hop).toMatchObject({ outcome: 'cancelled', reason: 'Over the limit', changed: ['cancel'], replica });
    expect(hop).toMatchObject({
      evidence: { score: 0.93, rule: 'limit' },
      release: expect.stringMatching(/^[\w-]{12,}$/),
    });
    const [first, refused, last] = run.steps.filter(({ work }) => work).map(({ work }) => work);
    expect([first.outcome, refused.outcome, last.outcome]).toEqual(['ok', 'cancelled', 'ok']);
    expect(hop.startMs).toBeGreaterThan(first.startMs);
    expect(hop.startMs + hop.durationMs).toBeLessThanOrEqual(last.startMs);
    expect(await site.history.get(run.invocationId)).toEqual(run);

    const { streams } = await rig.client();
    const writes = async (name) => (await streams.info(`hookbus+${rig.namespace}+${name}`)).state.last_seq;
    expect([await writes('queue+decision-log+record'), await writes('history')]).toEqual([1, 1]);
  });

  test('reasons: false leaves out reasons and the text in evidence', async ({ site, expect }) => {
    await toolAgent({ hooks: [scoring, site.log({ reasons: false })] }).invoke('go');
    const [hop] = hopsOf((await runsIn(site.history, 1))[0], 'policy');
    expect(hop).not.toHaveProperty('reason');
    expect(hop.evidence).toEqual({ score: 0.93 });
  });

  test('a failed run is kept with its usage, but not with what the hook threw', async ({ site, expect }) => {
    const broken = guard('broken', () => JSON.parse('MARKER'));
    await expect(toolAgent({ hooks: [broken, site.log()] }).invoke('go')).rejects.toThrow('threw');
    const [run] = await runsIn(site.history, 1, { service: 'broken', outcome: 'failed' });
    expect(run).toMatchObject({ outcome: 'failed', error: { code: 'threw' } });
    expect(run.usage.inputTokens).toBeGreaterThan(0);
    expect(JSON.stringify(run)).not.toContain('MARKER');
  });

  test("a resumed run is its caller's, and a sub-agent's tokens count once", async ({ site, expect }) => {
    const asking = guard('asking', (event) => void event.interrupt({ name: 'sure' }));
    const clerk = chatAgent({ name: 'clerk' });
    const model = new ScriptedModel([calls('clerk', { input: 'go' }), 'done']);
    const agent = new Agent({ model, tools: [clerk.asTool()], hooks: [asking, site.log()] });
    const paused = await agent.invoke('go', { attributes: { tenant: 'acme' } });
    const done = await agent.resume({ [paused.interrupts[0].id]: true }, { attributes: { tenant: 'staff' } });

    const runs = await runsIn(site.history, 3, { attributes: { tenant: 'acme' } });
    expect(runs.map(({ agent, outcome }) => `${agent} ${outcome}`).sort()).toEqual([
      'agent ok',
      'agent paused',
      'clerk ok',
    ]);
    expect(runs.filter((run) => run.parentInvocationId)).toMatchObject([{ agent: 'clerk' }]);
    expect(await site.history.usage()).toMatchObject([
      { inputTokens: paused.usage.inputTokens + done.usage.inputTokens },
    ]);
  });

  test("a guard on a reply's text is there too, with its evidence", async ({ site, expect }) => {
    const judge = (event) => void Object.assign(event, { evidence: { toxicity: 0.8 }, cancel: 'Rude' });
    const tone = provider('tone', (registry) => registry.addGuard(ModelTextEvent, judge));
    await chatAgent({ hooks: [tone, site.log()] }).invoke('go');
    const [run] = await runsIn(site.history, 1, { outcome: 'refused' });
    expect(hopsOf(run, 'tone')).toMatchObject([{ reason: 'Rude', evidence: { toxicity: 0.8 } }]);
  });

  test('evidence alone changes nothing, and evidence that is not small fails the guard', async ({ site, expect }) => {
    const giving = (evidence) => guard('policy', (event) => void (event.evidence = evidence));
    expect((await toolAgent({ hooks: [giving({ score: 0 }), site.log()] }).invoke('go')).text).toBe('ran');
    const [run] = await runsIn(site.history, 1);
    expect(hopsOf(run, 'policy')).toMatchObject([{ outcome: 'ok', changed: [], evidence: { score: 0 } }]);
    for (const evidence of [
      { text: 'x'.repeat(129) },
      { nested: {} },
      Object.fromEntries(Array(9).fill(1).entries()),
      0.5,
    ]) {
      await expect(toolAgent({ hooks: [giving(evidence)] }).invoke('go')).rejects.toThrow('evidence');
    }
  });

  test("a candidate's late verdict replaces the record, and is compared with the live one", async ({
    rig,
    site,
    expect,
  }) => {
    const late = gate();
    const slow = guard(
      'policy',
      async (event) => {
        await late.opened;
        event.cancel = 'Stricter';
      },
      { timeoutMs: 30_000 },
    );
    await rig.serve(guard('policy', () => {}));
    await Promise.all([rig.serve(slow, { shadow: true }), rig.serve(site.log())]);
    expect(await act(await rig.bus())).toBe('ran');
    const [run] = await runsIn(site.history, 1);
    expect(
      hopsOf(run, 'policy')
        .map(({ outcome }) => outcome)
        .sort(),
    ).toEqual(['ok', 'pending']);

    late.open();
    const versusLive = { same: 0, onlyCandidateRefused: 1, onlyLiveRefused: 0, examples: [run.invocationId] };
    await expect
      .poll(() => site.history.hooks(), { timeout: 15_000 })
      .toMatchObject({
        runs: 1,
        hooks: [
          { candidate: false, calls: 1, refusals: 0 },
          { candidate: true, refusals: 1, versusLive },
        ],
      });
    expect(await site.history.usage()).toMatchObject([{ runs: 1, refusals: 0 }]);
  });

  test('a very long run keeps its refusal and its totals, within a bound', async ({ site, expect }) => {
    const first = guard('policy', (event) => void (event.cancel = event.toolUse.input.n === 0 && 'x'.repeat(5000)));
    const model = new ScriptedModel([calls('echo', ...Array.from({ length: 400 }, (_, n) => ({ n }))), 'done']);
    const result = await new Agent({ model, tools: [echo], hooks: [first, site.log()] }).invoke('go');
    const [run] = await runsIn(site.history, 1);
    expect(run).toMatchObject({ refusals: 1, usage: result.usage });
    expect([run.steps.length, run.omittedSteps]).toEqual([500, 302]);
    expect(hopsOf(run, 'policy')[0].reason).toBe('x'.repeat(500));
  });

  test("a log that can't write fails no agent", async ({ rig, site, expect }) => {
    const { streams } = await rig.client();
    const worker = await rig.serve(site.log());
    const bus = await rig.bus();
    await act(bus);
    await runsIn(site.history, 1);
    await worker.close();
    await streams.update(`hookbus+${rig.namespace}+queue+decision-log+record`, { max_msg_size: 1, max_msgs: 1 });
    const refuse = provider('door', (registry) =>
      registry.addGuard(BeforeInvocationEvent, (event) => void (event.cancel = 'No')),
    );
    expect((await chatAgent({ bus, hooks: [refuse] }).invoke('go')).text).toBe('No');
  });

  test('a full history drops its oldest records', async ({ site, expect }) => {
    const writer = await site.writer({ storeLimits: { history: 2 ** 16 } });
    for (let n = 0; n < 70; n++)
      await writer.append(record(`run-${n}`, { traceId: randomBytes(1200).toString('hex') }));
    expect((await site.history.status()).bytes).toBeLessThanOrEqual(2 ** 16);
    expect([await site.history.get('run-0'), await site.history.get('run-69')]).toMatchObject([
      undefined,
      { agent: 'agent' },
    ]);
  });

  test('records expire, and only a keep that is given changes when', async ({ site, expect }) => {
    await (await site.writer({ keepMs: 60_000 })).append(record('old'));
    await site.writer();
    expect(await site.history.status()).toMatchObject({ runs: 1, keepMs: 60_000 });
    await site.writer({ keepMs: 1000 });
    await runsIn(site.history, 0);
  });

  test('options that would mislead are refused', ({ expect }) => {
    for (const keep of ['30 days', '6m', '30s']) expect(() => new DecisionLog({ keep })).toThrow('such as "30d"');
    expect(() => new DecisionLog({ attributes: ['a', 'b', 'c', 'd', 'e'] })).toThrow('at most 4');
    expect(() => new DecisionLog({ onFailure: 'abort' })).toThrow('onFailure');
  });
});
