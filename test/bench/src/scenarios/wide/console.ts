import { ok } from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { BeforeToolCallEvent, type HookProvider } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { connectBus, serveHooks } from 'hookbus/bus';
import { DecisionLog } from 'hookbus/guards';
import { serveConsole } from 'hookbus/internal/console';
import { ScriptedModel } from 'hookbus/models';
import { chromium, type Page } from 'playwright-core';
import { median, quantile } from '../../measure.js';
import { atLeast, atMost, type Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';

const GUARDS = 5;
const CALLS_PER_RUN = 4;
const PHASE_MS = 4000;
const RATES = { quiet: 20, busy: 1000 };

/** In the page, so that this process's own load is not in it: the time from a click until the frame after it is drawn. */
const TIME_CLICKS = `async (forMs) => {
  const times = [];
  for (const end = performance.now() + forMs; performance.now() < end; ) {
    const due = performance.now() + 40;
    await new Promise((resolve) => setTimeout(resolve, 40));
    document.querySelector('.account button').click();
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - due);
  }
  return times;
}`;

/** Starts runs at a steady pace, whether or not the earlier ones have ended. Gives the runs that ended in time. */
async function sendRuns(run: () => Promise<unknown>, perSecond: number, forMs: number): Promise<number> {
  const started = performance.now();
  const runs: Promise<number>[] = [];
  while (performance.now() - started < forMs) {
    while (runs.length < ((performance.now() - started) / 1000) * perSecond)
      runs.push(run().then(() => performance.now()));
    await delay(5);
  }
  return (await Promise.all(runs)).filter((ended) => ended - started < forMs + 1000).length;
}

async function startTraffic(rig: Rig) {
  const where = rig.newBus();
  const guards: HookProvider = {
    name: 'policy',
    registerHooks(registry) {
      for (let count = 0; count < GUARDS; count++) registry.addGuard(BeforeToolCallEvent, () => {});
    },
  };
  const log = new DecisionLog({ attributes: ['tenant'], nats: where });
  const parts = [log, await serveHooks(guards, where), await serveHooks(log, where)];
  const bus = await connectBus(where);
  for (const part of [...parts, bus]) rig.afterwards(() => part.close());

  const tools = [tool({ name: 'look', description: 'Looks.', inputSchema: { type: 'object' }, run: () => 'Found' })];
  const toolUses = Array.from({ length: CALLS_PER_RUN }, () => ({ name: 'look' }));
  const run = () =>
    new Agent({ name: 'shop', bus, tools, model: new ScriptedModel([{ toolUses }, 'Done']) }).invoke('Look', {
      attributes: { tenant: 'acme' },
    });
  await Promise.all(Array.from({ length: 60 }, run));
  return { where, run };
}

async function measure(page: Page, run: () => Promise<unknown>, rate: number, forMs: number) {
  const perRun = GUARDS * CALLS_PER_RUN;
  const newest = () => page.locator('tbody a').first().getAttribute('href');
  const before = await newest();
  const [times, runs] = await Promise.all([
    page.evaluate<number[]>(`(${TIME_CLICKS})(${forMs})`),
    sendRuns(run, rate / perRun, forMs),
  ]);
  ok((await newest()) !== before, 'The list of runs did not move.');
  return { times, perSecond: (1000 * runs * perRun) / forMs };
}

/** It needs Chromium, at the path in CHROMIUM or else where Debian puts it. */
export async function webConsole(rig: Rig): Promise<Section> {
  const { where, run } = await startTraffic(rig);
  const server = await serveConsole({ nats: where, port: 0 });
  rig.afterwards(() => server.close());
  const executablePath = process.env.CHROMIUM ?? '/usr/bin/chromium';
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
  rig.afterwards(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${server.url}/runs`);

  const phases = Object.values(RATES).map((rate) => ({ rate, times: [] as number[], reached: [] as number[] }));
  for (let round = 0; round < rig.scaled(3); round++) {
    for (const phase of phases) {
      const { times, perSecond } = await measure(page, run, phase.rate, PHASE_MS);
      phase.times.push(...times);
      phase.reached.push(perSecond);
    }
  }
  const rows = phases.map(({ rate, times, reached }) => ({
    bus: `${rate} decisions a second`,
    reached: median(reached),
    'median ms': median(times),
    'p95 ms': quantile(times, 0.95),
  }));
  const [quiet, busy] = rows as [(typeof rows)[number], (typeof rows)[number]];
  return {
    title: "The console's live list of runs in Chromium: from a click that redraws the page to its frame",
    rows,
    targets: [
      atLeast(0.95 * RATES.busy, 'decisions a second on the busy bus', busy.reached, ''),
      atMost(2, 'p95 of a click on the busy bus, against the quiet one', busy['p95 ms'] / quiet['p95 ms']),
    ],
  };
}
