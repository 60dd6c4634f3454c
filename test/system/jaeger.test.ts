import { freePort, startNats } from 'hookbus/testing';
import { expect, it, onTestFinished } from 'vitest';
import { project } from '../cli/support.js';
import { startJaeger } from '../support/jaeger.js';
import { startNode } from '../support/processes.js';

async function jaegerForTest() {
  const jaeger = await startJaeger();
  onTestFinished(jaeger.stop);
  return jaeger;
}

/** For each span, its ancestors and itself, as "service: name". */
function pathsIn({ spans = [], processes = {} } = {}): string[][] {
  function pathTo(span): string[] {
    const parent = spans.find(({ spanID }) => spanID === span.references[0]?.spanID);
    return [...(parent ? pathTo(parent) : []), `${processes[span.processID]?.serviceName}: ${span.operationName}`];
  }
  return spans.map(pathTo);
}

it('shows the demo in Jaeger as one trace, with each worker nested under the agent', async () => {
  const jaeger = await jaegerForTest();
  const demo = startNode(['services/demo/dist/main.js'], {
    env: { ...jaeger.env('http/protobuf'), FORCE_COLOR: undefined },
  });
  onTestFinished(async () => {
    await demo.stop();
  });
  const { code, stdout, stderr } = await demo.exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });

  const [, count, traceId = ''] = /Drawn from (\d+) spans.*Trace id: (\w+)/s.exec(stdout) ?? [];
  await expect.poll(async () => (await jaeger.trace(traceId))?.spans.length).toBe(Number(count));
  const paths = pathsIn(await jaeger.trace(traceId));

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

const SECRET = 'the launch code';
const FILES = {
  'agent.ts': `import { ScriptedModel } from 'hookbus/models';
    export default { name: 'analyst', model: new ScriptedModel(['Hello'], { repeat: true }) };`,
  'policy.ts': `import { BeforeModelCallEvent } from 'hookbus';
    const refuse = (event) => { event.cancel = 'Not with ${SECRET}'; };
    export default { name: 'policy', registerHooks: (hooks) => hooks.addGuard(BeforeModelCallEvent, refuse, { name: 'no' }) };`,
};

it.for(['http/protobuf', 'http/json', 'grpc'] as const)(
  'an agent and a worker export one trace over %s, with its attributes and no content',
  async (protocol) => {
    const [jaeger, nats, port] = await Promise.all([jaegerForTest(), startNats(), freePort()]);
    onTestFinished(nats.stop);
    const { run, start } = project(FILES, { NATS_URL: nats.url });
    await start(['worker', 'policy.ts'], jaeger.env(protocol)).waitFor(/ready/);
    await start(['agent', 'agent.ts', '--port', String(port)], jaeger.env(protocol)).waitFor(/listening/);

    await run(['run', `What is ${SECRET}?`, '--address', `127.0.0.1:${port}`]);

    await expect
      .poll(async () => pathsIn((await jaeger.tracesOf('policy'))[0]))
      .toContainEqual([
        'analyst: invoke_agent analyst',
        'analyst: BeforeModelCall',
        'analyst: policy/no',
        'policy: policy/no',
      ]);
    const traces = await jaeger.tracesOf('policy');
    const hops = traces.flatMap(({ spans }) => spans).filter(({ operationName }) => operationName === 'policy/no');
    const outcome = {
      tags: expect.arrayContaining([expect.objectContaining({ key: 'hookbus.outcome', value: 'cancelled' })]),
    };
    expect(hops).toMatchObject([outcome, outcome]);
    expect(JSON.stringify(traces)).not.toContain(SECRET);
  },
);
