const KINDS = ['unspecified', 'internal', 'server', 'client', 'producer', 'consumer'] as const;
const STATUS_CODES = ['unset', 'ok', 'error'] as const;

type Attributes = Record<string, unknown>;

export interface CollectedSpan {
  readonly traceId: string;
  readonly spanId: string;
  /** Missing on a trace's root. */
  readonly parentSpanId: string | undefined;
  readonly name: string;
  readonly kind: (typeof KINDS)[number];
  readonly status: { readonly code: (typeof STATUS_CODES)[number]; readonly message: string | undefined };
  readonly attributes: Attributes;
  readonly events: readonly { readonly name: string; readonly timeMs: number; readonly attributes: Attributes }[];
  readonly resource: Attributes;
  /** Milliseconds since the epoch, with a fraction. */
  readonly startMs: number;
  readonly endMs: number;
}

// OTLP's JSON may leave out whatever is empty or zero, and may write a 64-bit number as a string.
type Int64 = string | number;

interface AnyValue {
  stringValue?: string;
  boolValue?: boolean;
  intValue?: Int64;
  doubleValue?: number;
  arrayValue?: { values?: AnyValue[] };
}

interface Attributed {
  attributes?: { key: string; value: AnyValue }[];
}

interface OtlpSpan extends Attributed {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  kind?: number;
  status?: { code?: number; message?: string };
  events?: (Attributed & { name: string; timeUnixNano: Int64 })[];
  startTimeUnixNano: Int64;
  endTimeUnixNano: Int64;
}

export interface ExportRequest {
  resourceSpans?: { resource?: Attributed; scopeSpans?: { spans?: OtlpSpan[] }[] }[];
}

export function spansOf({ resourceSpans = [] }: ExportRequest): CollectedSpan[] {
  return resourceSpans.flatMap(({ resource = {}, scopeSpans = [] }) =>
    scopeSpans.flatMap(({ spans = [] }) => spans.map((span) => collect(span, attributesOf(resource)))),
  );
}

function collect(span: OtlpSpan, resource: Attributes): CollectedSpan {
  return {
    traceId: span.traceId,
    spanId: span.spanId,
    parentSpanId: span.parentSpanId || undefined,
    name: span.name,
    kind: KINDS[span.kind ?? 0] ?? 'unspecified',
    status: { code: STATUS_CODES[span.status?.code ?? 0] ?? 'unset', message: span.status?.message },
    attributes: attributesOf(span),
    events: (span.events ?? []).map((event) => ({
      name: event.name,
      timeMs: milliseconds(event.timeUnixNano),
      attributes: attributesOf(event),
    })),
    resource,
    startMs: milliseconds(span.startTimeUnixNano),
    endMs: milliseconds(span.endTimeUnixNano),
  };
}

function attributesOf({ attributes = [] }: Attributed): Attributes {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));
}

function plain({ stringValue, boolValue, intValue, doubleValue, arrayValue }: AnyValue): unknown {
  if (arrayValue) return (arrayValue.values ?? []).map(plain);
  if (intValue !== undefined) return Number(intValue);
  return stringValue ?? boolValue ?? doubleValue ?? null;
}

function milliseconds(nanoseconds: Int64): number {
  return Number(BigInt(nanoseconds) / 1000n) / 1000;
}
