import { spawn } from 'node:child_process';
import { freePort } from 'hookbus/testing';
import { vi } from 'vitest';
import { findTool } from './tools.js';

interface JaegerTrace {
  traceID: string;
  spans: {
    spanID: string;
    operationName: string;
    processID: string;
    references: { refType: string; spanID: string }[];
    tags: { key: string; value: unknown }[];
    /** Microseconds, like `duration`. */
    startTime: number;
    duration: number;
  }[];
  processes: Record<string, { serviceName: string }>;
}

export interface Jaeger {
  /** The web page and the query API. */
  readonly url: string;
  /** The variables that send a child process's spans here, promptly. */
  readonly env: Readonly<Record<string, string>>;
  /** As much of the trace as has arrived, if any: poll it. */
  trace(id: string): Promise<JaegerTrace | undefined>;
  readonly stop: () => Promise<void>;
}

/** Jaeger would open each of these on every interface, at a fixed number. */
const UNUSED_PORTS = [
  'admin.http.host-port',
  'collector.grpc-server.host-port',
  'collector.http-server.host-port',
  'http-server.host-port',
  'processor.jaeger-binary.server-host-port',
  'processor.jaeger-compact.server-host-port',
  'processor.zipkin-compact.server-host-port',
  'query.grpc-server.host-port',
];

/** Starts conda-forge's Jaeger 1.31 on loopback. That version has no OTLP port, so spans reach it as Zipkin's. */
export async function startJaeger(): Promise<Jaeger> {
  const binary = process.env.JAEGER_BIN || findTool('jaeger-all-in-one');
  const [queryPort, zipkinPort] = await Promise.all([freePort(), freePort()]);
  const url = `http://127.0.0.1:${queryPort}`;
  const args = [
    `--query.http-server.host-port=127.0.0.1:${queryPort}`,
    `--collector.zipkin.host-port=127.0.0.1:${zipkinPort}`,
    ...UNUSED_PORTS.map((flag) => `--${flag}=127.0.0.1:0`),
    '--log-level=error',
  ];
  // JAEGER_DISABLED stops it from tracing its own queries, which it would send to the default port.
  const child = spawn(binary, args, { env: { JAEGER_DISABLED: 'true' }, stdio: ['ignore', 'ignore', 'pipe'] });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);

  let log = '';
  child.stderr.on('data', (text) => (log += text));
  child.on('error', ({ message }) => (log += message));
  const closed = new Promise((resolve) => child.once('close', resolve));

  async function stop(): Promise<void> {
    process.off('exit', kill);
    kill();
    await closed;
  }

  // The query server is the last to start.
  const answers = () =>
    fetch(`${url}/api/services`).then(
      ({ ok }) => ok,
      () => false,
    );
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  try {
    await vi.waitUntil(async () => hasExited() || (await answers()), { timeout: 30_000 });
    if (hasExited()) throw new Error('It exited.');
  } catch (cause) {
    await stop();
    throw new Error(`Jaeger did not start. Check that ${binary} is jaeger-all-in-one 1.x.\n${log}`, { cause });
  }

  return {
    url,
    env: {
      OTEL_TRACES_EXPORTER: 'zipkin',
      OTEL_EXPORTER_ZIPKIN_ENDPOINT: `http://127.0.0.1:${zipkinPort}/api/v2/spans`,
      OTEL_BSP_SCHEDULE_DELAY: '50',
    },
    async trace(id) {
      const response = await fetch(`${url}/api/traces/${id}`);
      const body = await response.text();
      if (response.status === 404) return undefined;
      if (!response.ok) throw new Error(`Jaeger refused the query for trace ${id}: ${body}`);
      return (JSON.parse(body) as { data: JaegerTrace[] }).data[0];
    },
    stop,
  };
}
