import { startSpanCollector } from 'hookbus/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { childrenOf, expectShortFailure, stillRunning } from '../cli/support.js';
import { type BedrockReply, startBedrockFake } from '../support/bedrock-fake.js';
import { type ProcessOptions, startNode } from '../support/processes.js';

const MODEL = ['--model', 'bedrock:anthropic.claude-test'];

function startDemo(args: string[], env: ProcessOptions['env'] = {}) {
  const demo = startNode(['services/demo/dist/main.js', ...args], { env: { FORCE_COLOR: undefined, ...env } });
  onTestFinished(async () => {
    await demo.stop();
  });
  return demo;
}

async function bedrock(replies: BedrockReply[]) {
  const fake = await startBedrockFake(replies);
  onTestFinished(fake.stop);
  return { requests: fake.requests, env: { AWS_ENDPOINT_URL_BEDROCK_RUNTIME: fake.url } };
}

const pidsIn = (stdout: string) =>
  [...stdout.matchAll(/ pid ([\d, ]+)/g)].flatMap(([, list]) => list?.match(/\d+/g) ?? []);

describe('the demo', { timeout: 60_000 }, () => {
  it("shows each hook's effect, sends the same trace to the user's collector, and leaves no process", async () => {
    const collector = await startSpanCollector();
    onTestFinished(collector.stop);
    const { code, stdout, stderr } = await startDemo([], { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url }).exited;

    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    for (const line of [
      /The model is scripted/,
      /privacy +pid \d+, \d+ +hook service, 2 replicas/,
      /Model saw +My SSN is \[SSN\]\./,
      /Tools offered +divide, refund \(hidden: delete_account\)/,
      /divide\(10, 0\)\n +refused by +policy\/no-zero-divisor\n +model read +error: Cannot divide by zero/,
      /paused by +policy\/approve-refund.*\n +answered +"yes", by the demo itself.*\n.*Refunded \$25/,
      /as it streams\n +The calculator said[^]*ann@example\.com"\.\n\nWhat happened/,
      /to (\[EMAIL_\w+\])\.[^]*Model called +refund\(25, "\1"\)\n +restored to +refund\(25, "ann@example\.com"\)/,
      /model read +success: Refunded \$25, receipt sent to \[EMAIL_\w+\]/,
      /sent to ann@example\.com"\.\n +streamed +through the privacy worker, in ([2-9]|\d\d) pieces/,
      /Answer +The calculator said "Cannot divide by zero"/,
      /BeforeInvocation +stopwatch\/start → limiter\/acquire/,
      /AfterInvocation +limiter\/release → stopwatch\/stop/,
      /BeforeToolCall refund +customer +policy\/approve-refund +ok/,
      /privacy\/redact-ssn +\d+ +[\d.]+ +━+ +set messages/,
    ]) {
      expect(stdout).toMatch(line);
    }
    expect(stdout).not.toContain('\u001b');
    expect(stdout.split('\n').filter((line) => line.length > 100)).toEqual([]);

    const [, count, traceId] = /Drawn from (\d+) spans.*Trace id: (\w+)/s.exec(stdout) ?? [];
    const exported = collector.spans.filter((span) => span.traceId === traceId);
    expect(exported).toHaveLength(Number(count));
    const guard = exported.find(({ name, kind }) => name === 'policy/no-zero-divisor' && kind === 'server');
    expect(stdout).toMatch(new RegExp(`policy/no-zero-divisor +${Number(guard?.resource['process.pid'])} .*cancelled`));
    const hide = exported
      .toSorted((a, b) => b.startMs - a.startMs)
      .find(({ name, kind }) => name === 'privacy/hide' && kind === 'server');
    expect(stdout).toMatch(/ModelText +privacy\/restore-text +\d+ .*set text/);
    expect(exported.filter(({ name }) => name === 'privacy/restore-text')).toHaveLength(1);
    expect(/privacy\/restore-text +(\d+)/.exec(stdout)?.[1]).toBe(String(hide?.resource['process.pid']));
    expect(JSON.stringify(collector.spans)).not.toMatch(/ann@example|EMAIL_/);

    expect(new Set(pidsIn(stdout)).size).toBe(8);
    expect(stillRunning(pidsIn(stdout))).toEqual([]);
  });

  it('reports what Bedrock was really sent, and draws the trace though the collector is down', async () => {
    const { requests, env } = await bedrock([
      {
        toolUses: [
          { name: 'divide', input: { a: 12, b: 4 } },
          { name: 'divide', input: { a: 1, b: 0 } },
        ],
      },
      'It is 3.\u001b[2J',
    ]);
    const { code, stdout } = await startDemo([...MODEL, 'I am 987-65-4321, bo@example.org. Divide!'], {
      ...env,
      OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:1',
    }).exited;

    expect(code).toBe(0);
    expect(requests[0].messages).toEqual([
      { role: 'user', content: [{ text: expect.stringMatching(/^I am \[SSN\], \[EMAIL_\w+\]\. Divide!$/) }] },
    ]);
    expect(requests[0].toolConfig.tools).toMatchObject([
      { toolSpec: { name: 'divide' } },
      { toolSpec: { name: 'refund' } },
    ]);
    expect(stdout).toContain(`Model saw       ${requests[0].messages[0].content[0].text}\n`);
    expect(stdout).toMatch(/divide\(12, 4\)[^]*model read +success: 3\n[^]*Answer +It is 3\./);
    expect(stdout).toMatch(/execute_tool divide[^]*It did not reach http:\/\/127\.0\.0\.1:1/);
    expect(stdout).not.toMatch(/scripted|paused by/);
    expect(stdout).not.toContain('\u001b');
  });

  it('exits with the cause when the run fails, and leaves no process', async () => {
    let children: string[] = [];
    const { env } = await bedrock([
      () => {
        children = childrenOf(demo.child.pid);
        return { error: { status: 403, type: 'AccessDeniedException', message: 'No access to this model' } };
      },
    ]);
    const demo = startDemo(MODEL, env);

    expectShortFailure(await demo.exited, /^error: The run failed\. .*No access to this model/);
    expect(children.length).toBeGreaterThanOrEqual(8);
    expect(stillRunning(children)).toEqual([]);
  });

  it('refuses a misspelt model before it starts anything', async () => {
    const result = await startDemo(['--model', 'claude']).exited;
    expectShortFailure(result, 'Write bedrock:MODEL_ID or openai:NAME');
    expect(result.stdout).toBe('');
  });
});
