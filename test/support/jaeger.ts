import { freePort } from 'hookbus/testing';
import { vi } from 'vitest';
import { startProcess } from './processes.js';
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
  /** The variables that send a child process's spans here, promptly. */
  env(protocol: 'http/protobuf' | 'http/json' | 'grpc'): Record<string, string>;
  /** As much of the trace as has arrived, if any: poll it. */
  trace(id: string): Promise<JaegerTrace | undefined>;
  /** The same, for every trace that a service took part in. */
  tracesOf(service: string): Promise<JaegerTrace[]>;
  readonly stop: () => Promise<unknown>;
}

type Addresses = Record<'query' | 'queryGrpc' | 'otlpHttp' | 'otlpGrpc', string>;

/** Jaeger's own configuration opens a dozen ports at fixed numbers, and exports the traces of its queries. */
function configFor({ query, queryGrpc, otlpHttp, otlpGrpc }: Addresses) {
  return {
    receivers: { otlp: { protocols: { http: { endpoint: otlpHttp }, grpc: { endpoint: otlpGrpc } } } },
    exporters: { jaeger_storage_exporter: { trace_storage: 'memory' } },
    extensions: {
      jaeger_storage: { backends: { memory: { memory: { max_traces: 1000 } } } },
      jaeger_query: {
        storage: { traces: 'memory' },
        http: { endpoint: query },
        grpc: { endpoint: queryGrpc },
        enable_tracing: false,
      },
    },
    service: {
      extensions: ['jaeger_storage', 'jaeger_query'],
      pipelines: { traces: { receivers: ['otlp'], exporters: ['jaeger_storage_exporter'] } },
      telemetry: { metrics: { level: 'none' } },
    },
  };
}

/** Starts Jaeger 2 on loopback, with its traces in memory. */
export async function startJaeger(): Promise<Jaeger> {
  const address = async () => `127.0.0.1:${await freePort()}`;
  const at = {
    query: await address(),
    queryGrpc: await address(),
    otlpHttp: await address(),
    otlpGrpc: await address(),
  };
  const jaeger = startProcess(findTool('jaeger'), ['--config', 'env:JAEGER_CONFIG'], {
    env: { JAEGER_CONFIG: JSON.stringify(configFor(at)), OTEL_TRACES_SAMPLER: 'always_off' },
  });

  async function query(path: string): Promise<JaegerTrace[]> {
    const response = await fetch(`http://${at.query}/api/${path}`);
    const body = await response.text();
    if (response.status === 404) return [];
    if (!response.ok) throw new Error(`Jaeger refused the query ${path}: ${body}`);
    return (JSON.parse(body) as { data: JaegerTrace[] }).data;
  }

  try {
    await jaeger.waitFor(/Everything is ready/);
    await vi.waitFor(() => query('services'), { timeout: 30_000 });
  } catch (error) {
    await jaeger.stop();
    throw error;
  }

  return {
    env: (protocol) => ({
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://${protocol === 'grpc' ? at.otlpGrpc : at.otlpHttp}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_BSP_SCHEDULE_DELAY: '50',
    }),
    trace: async (id) => (await query(`traces/${id}`))[0],
    tracesOf: (service) => query(`traces?${new URLSearchParams({ service }).toString()}`),
    stop: () => jaeger.stop(),
  };
}
