import { createHash, randomBytes } from 'node:crypto';
import { status } from '@grpc/grpc-js';
import { connect } from '@nats-io/transport-node';
import { startSpanCollector } from 'hookbus/testing';
import { describe, test } from 'vitest';
import { startBedrockFake } from '../support/bedrock-fake.js';
import { approval } from './client.js';
import { startSystem } from './system.js';

describe.concurrent('hookbus agent', { timeout: 90_000 }, () => {
  test('an approval outlasts every process, and two answers run the tool once', async ({ expect, onTestFinished }) => {
    const system = await startSystem(onTestFinished);
    const flags = ['--require', 'approvals'];
    const [worker, first] = await Promise.all([system.worker('approvals'), system.agent(flags)]);
    const paused = await first.client.invoke({
      prompt: 'call pay',
      sessionId: 's',
      attributes: { user: 'asker' },
    });
    const [interrupt] = paused.result.interrupts;
    expect(interrupt).toMatchObject({
      reasonJson: '"Pay it?"',
      askedBy: { service: 'approvals', hook: 'ask' },
      toolUses: [{ name: 'pay' }],
    });

    await Promise.all([worker.stop('SIGTERM'), first.stop('SIGKILL')]);
    await system.nats.restart();
    const [, a, b] = await Promise.all([system.worker('approvals'), system.agent(flags), system.agent(flags)]);
    expect((await a.client.get('s')).all('interrupt')).toEqual([interrupt]);

    const answer = ({ client }, user) =>
      client.resume({ sessionId: 's', answers: [approval(interrupt.id)], attributes: { user } });
    const [ada, bob] = await Promise.all([answer(a, 'ada'), answer(b, 'bob')]);
    const [winner, won, lost] = ada.result ? ['ada', ada, bob] : ['bob', bob, ada];
    expect(won.result.text).toBe('Result: paid');
    expect([status.ABORTED, status.FAILED_PRECONDITION]).toContain(lost.error.code);
    await expect.poll(system.journal).toContain('observer saw ok by asker');
    expect(system.journal().filter((line) => !line.startsWith('observer'))).toEqual([`guard saw ${winner}`, 'ran pay']);
  });

  test('with --history-cache-mib 0, a turn reads its conversation again', async ({ expect, onTestFinished }) => {
    const system = await startSystem(onTestFinished);
    const [keeping, forgetting] = await Promise.all([system.agent([]), system.agent(['--history-cache-mib', '0'])]);
    const nats = await connect({ servers: system.nats.url });
    onTestFinished(() => nats.close());
    async function readsOfLastTurn({ client }, sessionId) {
      for (const prompt of ['one', 'two']) await client.invoke({ prompt, sessionId });
      let reads = 0;
      const requests = nats.subscribe('$JS.API.>', {
        callback: (_, { subject }) => void (reads += Number(subject.includes('+sessions'))),
      });
      await nats.flush();
      expect((await client.invoke({ prompt: 'three', sessionId })).result.stopReason).toBe('end_turn');
      await requests.drain();
      return reads;
    }
    expect(await readsOfLastTurn(keeping, 'a')).toBeLessThan(await readsOfLastTurn(forgetting, 'b'));
  });

  test('a 5 MB PDF passes two workers, storage and Bedrock, in one trace', async ({ expect, onTestFinished }) => {
    const system = await startSystem(onTestFinished);
    const refusal = { status: 403, type: 'UnrecognizedClientException', message: 'The token is invalid' };
    const bedrock = await startBedrockFake([{ toolUses: [{ name: 'pay' }] }, 'It is paid.', { error: refusal }]);
    const collector = await startSpanCollector();
    onTestFinished(() => Promise.all([bedrock.stop(), collector.stop()]));
    const [agent] = await Promise.all([
      system.agent(['--health-port', '0'], {
        ...collector.env,
        HOOKBUS_MODEL: 'bedrock:anthropic.claude-test',
        HOOKBUS_REQUIRE: 'first,second',
        AWS_ENDPOINT_URL_BEDROCK_RUNTIME: bedrock.url,
      }),
      system.worker('stampers', { STAMPER: 'first' }),
      system.worker('stampers', { STAMPER: 'second' }),
    ]);
    const withPdf = (data) => ({
      prompt: 'Pay this invoice',
      content: [{ kind: { $case: 'document', value: { name: 'invoice', format: 'pdf', data } } }],
    });
    const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
    const pdf = Buffer.concat([Buffer.from('%PDF-1.7\n'), randomBytes(5_000_000)]);
    const [traceId, parentSpanId] = ['ab'.repeat(16), 'cd'.repeat(8)];
    const metadata = { traceparent: `00-${traceId}-${parentSpanId}-01` };

    const { started, result, error } = await agent.client.invoke(withPdf(pdf), { metadata });
    expect(error ?? result).toMatchObject({ text: 'It is paid.', usage: { inputTokens: 20, outputTokens: 10 } });
    const sent = bedrock.requests[1].messages[0].content[1].document;
    expect(digest(Buffer.from(sent.source.bytes, 'base64'))).toBe(digest(pdf));
    const stored = (await agent.client.get(started.sessionId)).all('message')[0].content[1].kind.value;
    expect([stored.name, digest(stored.data)]).toEqual([`invoice ${digest(pdf)} ${digest(pdf)}`, digest(pdf)]);

    expect((await agent.client.invoke(withPdf(Buffer.of(1)))).error).toMatchObject({
      code: status.FAILED_PRECONDITION,
      details: expect.stringContaining('AWS credentials'),
    });

    const [, health] = await agent.waitFor(/"url":"(.+?)"/);
    expect((await fetch(`${health}/readyz`)).status).toBe(200);
    expect(await (await fetch(`${health}/metrics`)).text()).toContain('token');

    const { code, stderr } = await agent.stop('SIGTERM');
    const logged = stderr.split('\n').filter((line) => line.includes('"Invoke"'));
    expect(logged.map((line) => JSON.parse(line))).toMatchObject([
      { status: 'OK', stopReason: 'end_turn', traceId },
      { status: 'FAILED_PRECONDITION', code: 'credentials', traceId: expect.stringMatching(/^[\da-f]{32}$/) },
    ]);
    expect(code).toBe(0);
    expect(stderr).not.toMatch(/invoice|Warning/);
    const roots = collector.spans.filter((span) => span.traceId === traceId && span.parentSpanId === parentSpanId);
    expect(roots).toMatchObject([{ name: 'invoke_agent clerk', resource: { 'service.name': 'clerk' } }]);
  });
});
