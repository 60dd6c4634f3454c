import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { BeforeToolCallEvent } from 'hookbus';
import { tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { project } from '../cli/support.js';
import { busOn, endings, heldModel, serveWithHttp } from '../service/in-process.js';
import { ROOT, startProcess } from '../support/processes.js';
import { findTool } from '../support/tools.js';

/** The examples of the HTTP guide, in a real browser and with real curl. */

const GUIDE = readFileSync(join(ROOT, 'docs/guides/http.md'), 'utf8');
const BLOCKS = [...GUIDE.matchAll(/^```(\w+)\n(.*?)^```$/gms)].map(([, language, text]) => ({ language, text }));
const blocksIn = (wanted) => BLOCKS.filter(({ language }) => language === wanted).map(({ text }) => text);
const FILES = Object.fromEntries(blocksIn('ts').map((text) => [/^\/\/ (\S+)/.exec(text)[1], text]));
const GUIDE_ADDRESS = /(http:\/\/)?127\.0\.0\.1:8787/;

let browser;
beforeAll(async () => {
  // Playwright adds the other flags that keep Chromium off the network.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP rebound.test 127.0.0.1'];
  browser = await chromium.launch({ executablePath: findTool('chromium'), args });
});
afterAll(() => browser?.close());

/** Serves the guide's page from an origin of its own. */
async function startSite() {
  let html;
  const server = createServer((_request, response) => response.setHeader('content-type', 'text/html').end(html));
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://localhost:${(server.address() as any).port}`;
  return {
    origin,
    async visit(agentUrl, onDialog?) {
      html = blocksIn('html')[0].replace(GUIDE_ADDRESS, agentUrl);
      const page = await browser.newPage();
      onTestFinished(() => page.close());
      if (onDialog) page.on('dialog', onDialog);
      await page.goto(origin, { waitUntil: 'commit' });
      return { page, shown: () => page.textContent('#reply') };
    },
  };
}

test("the guide's commands print what it shows, and its page shows the reply", async () => {
  const site = await startSite();
  const command = blocksIn('sh')[0].replace('8787', '0').replace('http://localhost:5173', site.origin);
  const dev = project(FILES).start([...command.trim().split(' ').slice(1), '--port', '0', '--no-waterfall']);
  onTestFinished(async () => void (await dev.stop('SIGINT')));
  const [, url] = await dev.waitFor(/curl (\S+)\/v1\/invoke/);

  const curls = [...BLOCKS.entries()].filter(([, { text }]) => text.startsWith('curl '));
  expect(curls).toHaveLength(4);
  for (const [index, { text }] of curls) {
    const script = text.replace('curl', `'${findTool('curl')}' --noproxy '*'`).replace(GUIDE_ADDRESS, url);
    const { stdout } = await startProcess('sh', ['-c', script]).exited;
    const literals = BLOCKS[index + 1].text.split('…').map((part) => part.replace(/[^\w\s]/g, '\\$&'));
    expect(stdout).toMatch(new RegExp(`^${literals.join('[^]*')}\\s*$`));
  }

  const { shown } = await site.visit(url);
  await expect.poll(shown).toBe('Your order has shipped. For anything else, write to [EMAIL] today.');
});

test('a page reads a reply piece by piece, redacted by a worker in another process', async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const env = { NATS_URL: nats.url, HOOKBUS_NAMESPACE: 'browser' };
  await project(FILES, env)
    .start(['worker', 'helpdesk-privacy.ts'])
    .waitFor(/"ready"/);

  // The model says each piece only once the page has shown the one before. The address is cut in two.
  const pieces = [
    'Your order has shipped. You can write to ada.love',
    'lace@example.com if it is late, and ',
    'we will help.',
  ];
  let goOn;
  const model = {
    ...heldModel(),
    async generate(_request, { onText }) {
      for (const piece of pieces) {
        onText(piece);
        if (piece !== pieces.at(-1)) await new Promise((resolve) => (goOn = resolve));
      }
      return { message: { role: 'assistant', content: [{ text: pieces.join('') }] }, stopReason: 'end_turn' };
    },
  };
  const site = await startSite();
  const bus = await busOn(nats, { namespace: 'browser', require: ['redactor'] });
  const { url } = await serveWithHttp({ model }, { bus, allowOrigins: [site.origin] });
  const { shown } = await site.visit(url);

  await expect.poll(shown).toContain('Your order has shipped.');
  expect(await shown()).not.toContain('ada');
  goOn();
  await expect.poll(shown).toMatch(/^Your order has shipped\. You can write to \[EMAIL\]/);
  goOn();
  await expect.poll(shown).toBe('Your order has shipped. You can write to [EMAIL] if it is late, and we will help.');
});

test('the page asks its reader for an approval, and resumes the run', async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const steps = [];
  const run = () => String(steps.push('refunded'));
  const refund = tool({ name: 'refund', description: 'Refunds.', inputSchema: { type: 'object' }, run });
  const ask = (event) => void (event.cancel = event.interrupt({ name: 'refund', reason: { order: 7 } }) !== true);
  const hooks = [{ name: 'approve', registerHooks: (registry) => registry.addGuard(BeforeToolCallEvent, ask) }];
  const model = new ScriptedModel([{ text: 'One moment.', toolUses: [{ name: 'refund', input: {} }] }, 'Refunded.']);
  const site = await startSite();
  const bus = await busOn(nats, { namespace: 'approval' });
  const { url } = await serveWithHttp({ model, hooks, tools: [refund] }, { bus, allowOrigins: [site.origin] });
  const { shown } = await site.visit(url, (dialog) => {
    steps.push(dialog.message());
    return dialog.accept();
  });

  await expect.poll(shown).toBe('Refunded.');
  expect(steps).toEqual(['refund: {"order":7}', 'refunded']);
});

test('closing the page aborts the run', async () => {
  const seen = [];
  const site = await startSite();
  const model = { ...heldModel(), generate: (_request, { onText }) => new Promise(() => onText('One ')) };
  const { url } = await serveWithHttp({ model, hooks: [endings(seen)] }, { allowOrigins: [site.origin] });
  const { page, shown } = await site.visit(url);
  await expect.poll(shown).toBe('One ');
  await page.close();
  await expect.poll(() => seen).toEqual(['aborted']);
});

test('a page that is not listed reaches no method, whichever way it asks', async () => {
  const logged = [];
  const log = (_fields, message) => logged.push(message);
  const { url } = await serveWithHttp({ model: new ScriptedModel([]) }, { logger: { info: log, warn: log } });
  const { page, shown } = await (await startSite()).visit(url);
  await expect.poll(shown).toBe('Failed: Failed to fetch');

  // A browser sends these two without asking first.
  await page.evaluate(async (agent) => {
    await fetch(`${agent}/v1/invoke`, { method: 'POST', mode: 'no-cors', body: '{"prompt": "Hi"}' }).catch(() => {});
    await fetch(`${agent}/v1/sessions`, { mode: 'no-cors' }).catch(() => {});
  }, url);
  expect(logged).toEqual(Array(3).fill('An origin is not allowed'));

  const rebound = await page.goto(`${url.replace('127.0.0.1', 'rebound.test')}/v1/sessions`);
  expect([rebound.status(), (await rebound.json()).error.code]).toEqual([403, 'host']);
});
