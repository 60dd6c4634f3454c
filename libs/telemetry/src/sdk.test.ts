import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { hostname } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { freePort } from 'hookbus/internal/local/nats';
import { startSpanCollector } from 'hookbus/internal/local/spans';
import { describe, expect, onTestFinished, test } from 'vitest';

/** The SDK is global to a process, so each case runs the built code in a new one, with no inherited variables. */
async function run(env, work = `tracer.startSpan('last-span').end();`) {
  const program = `
    import { createRequire } from 'node:module';
    import { metrics, trace } from '@opentelemetry/api';
    import { startTelemetry } from 'hookbus/telemetry/sdk';
    const telemetry = await startTelemetry({ serviceName: 'sql-policy', serviceVersion: '1.2.3' });
    const tracer = trace.getTracer('test');
    metrics.getMeter('test').createCounter('calls').add(1);
    ${work}
    const start = performance.now();
    await telemetry.shutdown();
    const shutdownMs = performance.now() - start;
    const sdkLoaded = Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('sdk-node'));
    process.stdout.write(JSON.stringify({ pid: process.pid, shutdownMs, sdkLoaded }), () => process.exit());`;
  const args = ['--input-type=module', '--eval', program, '--', '--password=hunter2'];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env, cwd: import.meta.dirname });
  return { ...JSON.parse(stdout), lines: stderr.split('\n').filter(Boolean) };
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

async function startRecorder(status = 200) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, type: request.headers['content-type'], body: String(await buffer(request)) });
    response.writeHead(status).end();
  });
  return { url: await listen(server), requests };
}

async function startCollector() {
  const collector = await startSpanCollector();
  onTestFinished(collector.stop);
  return collector;
}

test('with nothing configured, the SDK is not loaded', async () => {
  expect(await run({ OTEL_SERVICE_NAME: 'billing' })).toMatchObject({ sdkLoaded: false, lines: [] });
});

test('shutdown exports the last spans, nested and whole', async () => {
  const { env, spans } = await startCollector();
  const work = `await tracer.startActiveSpan('outer', async (outer) => {
    await null;
    const attributes = { text: '', count: 0, share: 0.5, flag: false, changed: ['cancel'], none: [] };
    const inner = tracer.startSpan('inner', { kind: 2, attributes, startTime: [1700000000, 250000] });
    inner.addEvent('retry', { attempt: 2 }, [1700000001, 0]).setStatus({ code: 2, message: 'timeout' });
    inner.end([1700000002, 0]);
    outer.end();
  });`;
  expect(await run({ ...env, OTEL_BSP_SCHEDULE_DELAY: '60000' }, work)).toMatchObject({ sdkLoaded: true, lines: [] });

  const [inner, outer] = spans;
  expect(outer).toMatchObject({ name: 'outer', kind: 'internal', parentSpanId: undefined, status: { code: 'unset' } });
  expect(inner).toMatchObject({
    name: 'inner',
    kind: 'client',
    traceId: outer.traceId,
    parentSpanId: outer.spanId,
    status: { code: 'error', message: 'timeout' },
    attributes: { text: '', count: 0, share: 0.5, flag: false, changed: ['cancel'], none: [] },
    events: [{ name: 'retry', timeMs: 1_700_000_001_000, attributes: { attempt: 2 } }],
    startMs: 1_700_000_000_000.25,
    endMs: 1_700_000_002_000,
  });
});

test('the resource names the process and never holds its command line', async () => {
  const { env, spans } = await startCollector();
  const { pid } = await run({ ...env, OTEL_NODE_RESOURCE_DETECTORS: 'all' });
  expect(spans[0].resource).toEqual({
    'service.name': 'sql-policy',
    'service.version': '1.2.3',
    'service.instance.id': expect.stringMatching(/^[\da-f-]{36}$/),
    'process.pid': pid,
    'host.name': hostname(),
    'telemetry.sdk.language': 'nodejs',
    'telemetry.sdk.name': 'opentelemetry',
    'telemetry.sdk.version': expect.any(String),
  });
});

test('the environment overrides and extends the resource', async () => {
  const { env, spans } = await startCollector();
  await run({ ...env, OTEL_SERVICE_NAME: 'billing', OTEL_RESOURCE_ATTRIBUTES: 'team=security' });
  expect(spans[0].resource).toMatchObject({ 'service.name': 'billing', team: 'security' });
});

describe('exporters', () => {
  const body = expect.stringContaining('last-span');

  test('an endpoint alone gets traces as protobuf, and nothing else', async () => {
    const { url, requests } = await startRecorder();
    await run({ OTEL_EXPORTER_OTLP_ENDPOINT: url });
    expect(requests).toEqual([{ path: '/v1/traces', type: 'application/x-protobuf', body }]);
  });

  test('metrics are exported when asked for', async () => {
    const { url, requests } = await startRecorder();
    await run({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_METRICS_EXPORTER: 'otlp' });
    expect(requests.map(({ path }) => path)).toEqual(expect.arrayContaining(['/v1/traces', '/v1/metrics']));
  });

  test('zipkin', async () => {
    const { url, requests } = await startRecorder();
    await run({ OTEL_TRACES_EXPORTER: 'zipkin', OTEL_EXPORTER_ZIPKIN_ENDPOINT: `${url}/api/v2/spans` });
    expect(requests).toEqual([{ path: '/api/v2/spans', type: 'application/json', body }]);
  });

  test('gRPC', async () => {
    const bodies = [];
    const server = new Server();
    onTestFinished(() => server.forceShutdown());
    const receive = (call, reply) => {
      bodies.push(call.request);
      reply(null, Buffer.alloc(0));
    };
    server.register(
      '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
      receive,
      (bytes) => bytes,
      String,
      'unary',
    );
    const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());

    await run({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
    expect(bodies).toEqual([body]);
  });
});

describe('failures', () => {
  const collectors = {
    dead: async () => `http://127.0.0.1:${await freePort()}`,
    silent: () => listen(createTcpServer((socket) => socket.on('error', () => {}).resume())),
  };

  test.each([
    ['dead', { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' }],
    ['dead', { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }],
    ['silent', { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' }],
    ['silent', { OTEL_TRACES_EXPORTER: 'zipkin' }],
  ])('a %s collector costs one line and about 2 s at most, with %j', async (kind, env) => {
    const url = await collectors[kind]();
    const { shutdownMs, lines } = await run({
      ...env,
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_ZIPKIN_ENDPOINT: url,
    });
    expect(shutdownMs).toBeLessThan(4000);
    expect(lines).toEqual([expect.stringMatching(/^Telemetry was not exported: .+ Check that the collector/)]);
  });

  test('many refused exports give one line', async () => {
    const { url, requests } = await startRecorder(401);
    const work = `for (let count = 0; count < 20; count++) tracer.startSpan('span').end();`;
    const { lines } = await run({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1' }, work);
    expect(requests.length).toBeGreaterThan(1);
    expect(lines).toEqual([expect.stringContaining('HTTP 401 Unauthorized')]);
  });

  test('a misspelt exporter is named', async () => {
    const { lines } = await run({ OTEL_TRACES_EXPORTER: 'zipkn' });
    expect(lines[0]).toMatch(/OTEL_TRACES_EXPORTER.*zipkn/);
  });

  test('a setting that the SDK throws on is a SetupError', async () => {
    await expect(run({ OTEL_TRACES_EXPORTER: 'zipkin', OTEL_EXPORTER_ZIPKIN_ENDPOINT: 'nonsense' })).rejects.toThrow(
      'SetupError: OpenTelemetry did not start: Invalid URL. Check the OTEL_* variables.',
    );
  });
});
