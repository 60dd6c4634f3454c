import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type HookProvider, HookRegistry } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { connectBus, serveHooks } from 'hookbus/bus';
import { providersFor, testConformance } from 'hookbus/conformance';
import { PythonFile } from 'hookbus/internal/loader/python';
import { decodeJson, isPlainObject } from 'hookbus/internal/values';
import { type LocalNats, startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, test, vi } from 'vitest';
import type { Probe } from '../../../libs/testing/src/conformance/journal.js';
import { EVERYTHING } from '../../behaviours/hosts/features.js';

/**
 * The behaviour table, with each row's own script and checks, and with the hooks that it deploys written again in
 * Python, in ./table. A new row needs a twin there. Only hookbus's own providers, such as the sliding window, and the
 * hooks that a row keeps in the agent's process stay in TypeScript.
 */

const probes = new Map<string, Probe>();
const probeServer = createServer((socket) => {
  createInterface({ input: socket })
    .on('error', () => {})
    .once('line', (line) => {
      const [row, method, value] = decodeJson(line) as [string, keyof Probe | 'noteExactly', unknown];
      const probe = probes.get(row);
      const noted = Array.isArray(value) ? value.map(orUndefined) : orUndefined(value);
      const done = method === 'until' ? probe?.until(value as string) : probe?.note(method === 'note' ? noted : value);
      void done?.then(() => socket.end());
    });
});
/** Python has only None for a field that is missing. */
const orUndefined = (value: unknown) => value ?? undefined;

let nats: LocalNats;
let python: PythonFile;
let rowOfProvider: string[];

beforeAll(async () => {
  const folder = await mkdtemp(join(tmpdir(), 'hookbus-python-'));
  await once(probeServer.listen(0, '127.0.0.1').unref(), 'listening');
  vi.stubEnv('PROBE_PORT', String((probeServer.address() as AddressInfo).port));
  vi.stubEnv('ROWS_FILE', join(folder, 'rows.json'));
  nats = await startNats();
  python = await PythonFile.load(join(import.meta.dirname, 'table/hooks.py'));
  rowOfProvider = JSON.parse(await readFile(join(folder, 'rows.json'), 'utf8'));
  await rm(folder, { recursive: true });
});

afterAll(() => Promise.all([python?.stop(), nats?.stop()]));

function specsOf(providers: readonly HookProvider[]): string {
  const registry = new HookRegistry();
  for (const provider of providers) registry.addHook(provider);
  return JSON.stringify(registry.hooks.map(({ spec }) => spec));
}

async function deploy(row: string, probe: Probe) {
  const originals = providersFor(row, probe);
  const twins = python.providers.filter((_, index) => rowOfProvider[index] === row);
  if (specsOf(twins) !== specsOf(originals.filter(isPlainObject) as unknown as HookProvider[])) {
    throw new Error(`test/system/python/table has no twin of this row, or one whose hooks have other settings.`);
  }
  const settings = { servers: nats.url, namespace: `test-${probes.size}` };
  probes.set(row, probe);
  const providers = [...originals.filter((provider) => !isPlainObject(provider)), ...twins];
  const [bus, workers] = await Promise.all([
    connectBus(settings),
    Promise.all(providers.map((provider) => serveHooks(provider, { ...settings, drainMs: 0 }))),
  ]);
  const stopWorkers = async () => void (await Promise.all(workers.map((worker) => worker.close())));
  return { bus, stopWorkers, close: () => bus.close().then(stopWorkers) };
}

testConformance({ describe, test }, { supports: EVERYTHING, newAgent: (options) => new Agent(options), deploy });
