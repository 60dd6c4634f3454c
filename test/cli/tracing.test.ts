import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { startNats, startSpanCollector } from 'hookbus/testing';
import { expect, it, onTestFinished } from 'vitest';
import { project } from './support.js';

const MARKER = 'marker-7f3a9c';

const FILES = {
  'policy.ts': `import { trace } from '@opentelemetry/api';
    import { BeforeToolCallEvent, ModelTextEvent } from 'hookbus';
    const tracer = trace.getTracer('policy');
    export default {
      name: 'policy',
      version: '1.2.3',
      registerHooks(registry) {
        registry.addCallback(BeforeToolCallEvent, async (event) => {
          await Promise.resolve();
          tracer.startSpan('lookup').end();
          event.toolUse.input.text += ' rewritten';
        }, { name: 'rewrite', priority: 7, tools: ['echo'] });
        registry.addGuard(BeforeToolCallEvent, (event) => {
          event.cancel = 'Refused ' + event.toolUse.input.text;
        }, { name: 'refuse', tools: ['refused'] });
        registry.addGuard(BeforeToolCallEvent, (event) => {
          throw new Error('Choked on ' + event.toolUse.input.text);
        }, { name: 'choke', tools: ['choked'] });
        registry.addGuard(ModelTextEvent, () => tracer.startSpan('scan').end(), { name: 'read', split: 'any' });
      },
    };`,
  'agent.ts': `import { textOf } from 'hookbus';
    import { tool } from 'hookbus/agent';
    import { ScriptedModel } from 'hookbus/models';
    const names = ['echo', 'broken', 'refused', 'choked'];
    const run = (name, { text }) => { if (name === 'broken') throw new Error(text); return text; };
    export default {
      name: 'analyst',
      tools: names.map((name) =>
        tool({ name, description: name, inputSchema: { type: 'object' }, run: (input) => run(name, input) })),
      model: new ScriptedModel(names.map((name) => ({ messages }) =>
        ({ chunks: [textOf(messages[0]), '.'], delayMs: 20, toolUses: [{ name, input: { text: textOf(messages[0]) } }] }))),
    };`,
};

/** One invocation, in which a call is rewritten, a tool throws, a call is refused and a hook throws. */
async function tracedRun(env: Record<string, string>) {
  const nats = await startNats();
  onTestFinished(nats.stop);
  // No batch is ever due, so a span is exported only by a process that is stopping.
  const { start, run } = project(FILES, { ...env, NATS_URL: nats.url, OTEL_BSP_SCHEDULE_DELAY: '600000' });
  const worker = start(['worker', 'policy.ts']);
  const agent = start(['agent', 'agent.ts', '--port', '0']);
  const [[, address = ''], [, replica]] = await Promise.all([
    agent.waitFor(/"address":"(.+?)"/),
    worker.waitFor(/"replica":"(.+?)"/),
  ]);
  const client = await run(['run', MARKER, '--address', address], { OTEL_SDK_DISABLED: 'true' });
  const exits = await Promise.all([worker.stop('SIGTERM'), agent.stop('SIGTERM')]);
  return { client, exits, replica, pids: { worker: worker.child.pid, agent: agent.child.pid } };
}

it('exports one trace across processes as they stop, with names of fields and no content', async () => {
  const { spans, env, stop } = await startSpanCollector();
  onTestFinished(stop);
  const { client, exits, replica, pids } = await tracedRun(env);
  const find = (name: string, kind = 'internal') => spans.find((span) => span.name === name && span.kind === kind);

  const ancestry = [];
  for (let span = find('lookup'); span; span = spans.find(({ spanId }) => spanId === span?.parentSpanId)) {
    ancestry.unshift([span.name, span.kind, span.resource['service.name'], span.resource['process.pid']]);
  }
  expect(ancestry).toEqual([
    ['invoke_agent analyst', 'internal', 'analyst', pids.agent],
    ['BeforeToolCall', 'internal', 'analyst', pids.agent],
    ['policy/rewrite', 'client', 'analyst', pids.agent],
    ['policy/rewrite', 'server', 'policy', pids.worker],
    ['lookup', 'internal', 'policy', pids.worker],
  ]);
  // Each of the four replies comes in several pieces, which share one span.
  const reads = spans.filter(({ name }) => name === 'policy/read');
  const scans = spans.filter(({ name }) => name === 'scan');
  expect(reads.map(({ kind }) => kind)).toEqual(['client', 'client', 'client', 'client']);
  expect(scans.length).toBeGreaterThan(reads.length);
  expect(new Set(scans.map(({ parentSpanId }) => parentSpanId))).toEqual(new Set(reads.map(({ spanId }) => spanId)));
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);

  for (const kind of ['client', 'server']) {
    expect(find('policy/rewrite', kind)?.attributes).toMatchObject({
      'hookbus.event': 'BeforeToolCall',
      'hookbus.service': 'policy',
      'hookbus.service.version': '1.2.3',
      'hookbus.hook': 'rewrite',
      'hookbus.kind': 'callback',
      'hookbus.replica': replica,
      'hookbus.priority': 7,
      'hookbus.outcome': 'changed',
      'hookbus.changed': ['toolUse.input'],
    });
    expect(find('policy/refuse', kind)).toMatchObject({
      status: { code: 'unset' },
      attributes: { 'hookbus.outcome': 'cancelled' },
    });
    expect(find('policy/choke', kind)).toMatchObject({
      status: { code: 'error' },
      attributes: { 'error.type': 'threw' },
    });
  }
  expect(find('chat scripted', 'client')?.attributes).toMatchObject({ 'gen_ai.operation.name': 'chat' });
  expect(find('execute_tool echo')?.attributes).toMatchObject({ 'gen_ai.tool.name': 'echo' });
  expect(find('execute_tool broken')?.status.code).toBe('error');

  // The caller does get the marker, which shows that it went all the way round.
  expect(client.stderr).toContain(`Choked on ${MARKER}`);
  expect(exits[0].stderr).toContain('A hook failed');
  expect(JSON.stringify([spans, exits])).not.toContain(MARKER);
});

it('exits cleanly though the collector never answers', async () => {
  const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  onTestFinished(() => void silent.close());
  await once(silent, 'listening');
  const { exits } = await tracedRun({
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(silent.address() as AddressInfo).port}`,
    // Longer than the test may take.
    OTEL_EXPORTER_OTLP_TIMEOUT: '600000',
    OTEL_BSP_EXPORT_TIMEOUT: '600000',
  });

  for (const exit of exits)
    expect(exit).toMatchObject({ code: 0, stderr: expect.stringContaining('Telemetry was not exported') });
});
