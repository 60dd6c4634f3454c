import type { IncomingMessage, ServerResponse } from 'node:http';
import { connectOperator, withEnvironment } from 'hookbus/bus';
import { settleWithin } from 'hookbus/internal/async';
import { type Failure, Refusal, readAccess } from 'hookbus/internal/serving';
import { receiveJsonText, sendFailure, sendJson, serveHttp } from 'hookbus/internal/serving/http';
import { approvalMethods } from './approvals.js';
import { busMethods } from './bus-methods.js';
import { BusWatch } from './bus-watch.js';
import { type Method, type Methods, method, nothing } from './method.js';
import { type ConsoleOptions, checkAgentCa, checkConsoleOptions } from './options.js';
import { sendPage } from './page.js';
import { requireRight, visitorOf } from './visitor.js';

const DEFAULT_PORT = 7470;
const API = '/api/';
const MAX_REQUEST_BYTES = 2 ** 20;
/** For the runs that approvals have resumed. */
const DRAIN_MS = 20_000;

export interface ConsoleServer {
  readonly url: string;
  /** Lets the requests that are under way finish first. */
  close(): Promise<void>;
}

/** Connects to the bus, and serves the console's page and what it asks for. */
export async function serveConsole(options: ConsoleOptions = {}): Promise<ConsoleServer> {
  checkConsoleOptions(options);
  await checkAgentCa(options);
  const { port = DEFAULT_PORT, origin, jaegerUrl, agents = [], logger } = options;
  const access = await readAccess('console', options);
  const approvals = await approvalMethods(options);
  const nats = options.nats ?? (await withEnvironment({}));
  const operator = await connectOperator(nats);
  const watch = new BusWatch(operator, nats, logger);
  const disconnect = () => {
    watch.stop();
    return operator.close();
  };

  const namespace = nats.namespace ?? 'default';
  const methods: Methods = {
    ...busMethods(operator, watch, logger),
    ...approvals,
    status: method('none', nothing, (_request, { name: user, rights }) => {
      const hasAgents = agents.length > 0;
      return { user, rights, namespace, busIsUp: watch.isUp, hasAgents, jaegerUrl, now: Date.now() };
    }),
  };
  const byName = new Map<string, Method<unknown>>(Object.entries(methods));
  const underWay = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ''] = (request.url ?? '').split('?');
    if (isForPage(request)) return sendPage(path, response);
    const name = path.slice(API.length);
    const visitor = visitorOf(request, byName.has(name) ? name : 'unknown', access, options);
    const called = path.startsWith(API) && request.method === 'POST' ? byName.get(name) : undefined;
    if (!called) throw new Refusal('unknown_path', 'The console has no such method. Reload the page.');
    if (called.right !== 'none') requireRight(visitor, called.right);
    const body = parse(await receiveJsonText(request, response, MAX_REQUEST_BYTES));
    if (closing) throw new Refusal('draining', 'The console is stopping. Try again shortly.');

    const result = Promise.resolve(called.run(body, visitor));
    underWay.add(result);
    sendJson(response, 200, await result.finally(() => underWay.delete(result)));
  }

  const listener = await serveHttp(access, {
    port,
    allowOrigins: origin === undefined ? [] : [origin],
    isDraining: () => closing !== undefined,
    isLinkable: isForPage,
    route,
    refuse,
  }).catch(async (error: unknown) => {
    await disconnect();
    throw error;
  });

  async function close(): Promise<void> {
    const closed = listener.close();
    await settleWithin(DRAIN_MS, Promise.allSettled(underWay));
    // A browser keeps spare connections open, which would hold the port for a minute.
    await settleWithin(100, closed);
    listener.destroy();
    await disconnect();
  }

  return {
    url: `${access.tls ? 'https' : 'http'}://${listener.address}`,
    close: () => (closing ??= close()),
  };
}

/** The port's own advice for these two names an option that the console doesn't have. */
function refuse(response: ServerResponse, failure: Failure): void {
  const isForeign = failure.kind.code === 'host' || failure.kind.code === 'origin';
  const advice =
    'The console serves only its own page, at its own address. If you reach it through a proxy, give that address in --origin.';
  sendFailure(response, isForeign ? { ...failure, message: advice } : failure);
}

function isForPage({ method, url = '' }: IncomingMessage): boolean {
  return (method === 'GET' || method === 'HEAD') && !url.startsWith(API);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal('invalid_input', "The request's body is not JSON.");
  }
}
