import { expect, it, onTestFinished } from 'vitest';
import { startJaeger } from '../support/jaeger.js';
import { startNode } from '../support/processes.js';

it('shows the demo in Jaeger as one trace, with each worker nested under the agent', async () => {
  const jaeger = await startJaeger();
  onTestFinished(jaeger.stop);
  const demo = startNode(['services/demo/dist/main.js'], { env: { ...jaeger.env, FORCE_COLOR: undefined } });
  onTestFinished(async () => {
    await demo.stop();
  });
  const { code, stdout, stderr } = await demo.exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });

  const [, count, traceId = ''] = /Drawn from (\d+) spans.*Trace id: (\w+)/s.exec(stdout) ?? [];
  await expect.poll(async () => (await jaeger.trace(traceId))?.spans.length).toBe(Number(count));
  const { spans = [], processes = {} } = (await jaeger.trace(traceId)) ?? {};

  function pathTo(span: (typeof spans)[number]): string[] {
    const parent = spans.find(({ spanID }) => spanID === span.references[0]?.spanID);
    return [...(parent ? pathTo(parent) : []), `${processes[span.processID]?.serviceName}: ${span.operationName}`];
  }
  const paths = spans.map(pathTo);

  expect(new Set(paths.map(([root]) => root))).toEqual(new Set(['demo: conversation']));
  for (const [event, service, hook] of [
    ['BeforeInvocation', 'privacy', 'redact-ssn'],
    ['BeforeInvocation', 'limiter', 'acquire'],
    ['BeforeModelCall', 'policy', 'hide-tools'],
    ['BeforeToolCall', 'policy', 'no-zero-divisor'],
    ['BeforeToolCall', 'audit', 'record'],
    ['AfterInvocation', 'stopwatch', 'stop'],
  ]) {
    expect(paths).toContainEqual([
      'demo: conversation',
      'support: invoke_agent support',
      `support: ${event}`,
      `support: ${service}/${hook}`,
      `${service}: ${service}/${hook}`,
    ]);
  }
});
