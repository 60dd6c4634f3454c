import { once } from 'node:events';
import { createServer } from 'node:http';
import { AfterInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { connectHistoryWriter } from 'hookbus/bus';
import { startNats } from 'hookbus/testing';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openSite, policy, RIGHTS, tokenOf } from '../console/site.js';
import { record } from '../history/support.js';
import { makeCertificates } from '../support/certificates.js';
import { startNode } from '../support/processes.js';
import { findTool } from '../support/tools.js';
import { confirm, expectAccessible, expectText, signIn, visit } from './console/visit.js';

/** Every screen of the console, in a real browser and on a real bus. */

const MARKUP = '<img src=x onerror=alert(1)>';

let browser;
let nats;
let site;
let shop;
let url;
beforeAll(async () => {
  [browser, nats] = await Promise.all([
    chromium.launch({ executablePath: findTool('chromium'), args: ['--disable-gpu', '--disable-quic'] }),
    startNats(),
  ]);
  site = await openSite(nats);
  shop = await site.shop();
  const options = { tokensFile: site.tokensFile, ...RIGHTS, jaegerUrl: 'http://localhost:16686/' };
  ({ url } = await site.console({ ...options, agents: [shop.agent.address] }));
});
afterAll(async () => {
  await browser?.close();
  await site?.close();
  await nats?.stop();
});

const button = (page, name) => page.getByRole('button', { name, exact: true });
const link = (page, name) => page.getByRole('link', { name });
const rows = (page) => page.locator('main tbody tr');

test('signing in: a wrong token is named, and each person sees only what their rights allow', async () => {
  const page = await visit(browser, url);
  await signIn(page, 'not-a-token');
  await expectText(page.getByRole('alert')).toContain("doesn't know that token");
  await expectAccessible(page, 'sign-in');

  await signIn(page, tokenOf('boss'));
  await expectText(page.getByRole('navigation')).toBe('Approvals');
  await page.goto(`${url}/runs`);
  await expectText(page.locator('main')).toContain('list you in --viewer');

  await button(page, 'Sign out').click();
  await signIn(page, tokenOf('vic'));
  await page.goto(`${url}/chains?service=policy`);
  await expectText(page.locator('.panel')).toContain('1.0.0 current');
  expect(await page.locator('main button').count()).toBe(0);

  await button(page, 'Switch the theme').click();
  await page.reload();
  await button(page, 'Switch the theme').waitFor();
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(14, 17, 22)');
});

test('runs: they arrive live, can be searched by a shareable address, and say who refused what and why', async () => {
  const page = await visit(browser, `${url}/runs`, 'vic');
  await page.mouse.move(0, 0);
  await shop.send('credit', { dollars: 5 });
  await expectText(rows(page)).toMatch(/ok shop tenant acme signed in as ann/);
  await shop.send('credit', { dollars: 5000, note: `Too much ${MARKUP}` }, { tenant: 'a&b =%20' });
  await expectText(rows(page).first()).toContain(`policy/limit Too much ${MARKUP}`);
  await expectAccessible(page, 'runs');

  await page.getByLabel('tenant').fill(' a&b =%20 ');
  await page.keyboard.press('Enter');
  await expect.poll(() => page.locator('input:focus').inputValue()).toBe('a&b =%20');
  await link(page, 'Clear').click();
  await expect.poll(() => page.getByLabel('tenant').inputValue()).toBe('');
  await page.goBack();
  await page.reload();
  await expectText(rows(page)).toContain('refused');
  expect(await rows(page).count()).toBe(1);

  await rows(page).getByRole('link').click();
  await expectText(page.getByRole('region', { name: 'What the hooks did' })).toMatch(
    /changed privacy\/mask BeforeInvocation · wrote messages.* refused policy\/limit Too much <img.* BeforeToolCall of credit · release 1\.0\.0/,
  );
  await expectText(page.getByRole('table', { name: 'Waterfall' })).toMatch(
    /privacy\/mask.*Model scripted.*policy\/limit refused/,
  );
  expect(await page.locator('main img').count()).toBe(0);
  await expectAccessible(page, 'run');

  await page.goto(`${url}/runs?agent=not+a+name`);
  await expectText(page.getByRole('alert')).toContain('agent');
  await page.goto(`${url}/runs?since=x`);
  await expectText(page.getByRole('alert')).toContain('since');
  await page.goto(`${url}/runs/unknown`);
  await expectText(page.locator('main')).toContain('no such run');
});

test('usage: the charts and the table sum the history, and lead to pages of runs and to a trace', async () => {
  const writer = await connectHistoryWriter(site.where);
  onTestFinished(() => writer.close());
  const traceId = 'ab'.repeat(16);
  for (let number = 0; number < 90; number++) {
    const attributes = { tenant: number % 3 === 0 ? MARKUP : 'globex' };
    const startedAt = Date.now() - 3_600_000 * (2 + (number ** 2 % 19));
    await writer.append(record(`run-${number}`, { attributes, startedAt, traceId, refusals: number % 2, hookMs: 2 }));
  }
  const page = await visit(browser, `${url}/usage`, 'vic');
  await page.getByLabel('Period').selectOption('24h');
  await expectText(rows(page).first()).toBe('globex 60 0 30 600 60 120 ms');
  await expectText(rows(page).nth(1)).toContain(`${MARKUP} 30`);
  expect(await page.getByRole('region', { name: 'Tokens' }).locator('[data-series]').count()).toBeGreaterThan(10);
  await expectAccessible(page, 'usage');

  const usage = { inputTokens: 1, outputTokens: 1, cacheReadInputTokens: 7000, cacheWriteInputTokens: 800 };
  await writer.append(record('cached', { attributes: { tenant: 'initech' }, startedAt: Date.now(), usage }));
  await page.reload();
  await expectText(rows(page).filter({ hasText: 'initech' })).toContain('1 1 7,000 800');

  await link(page, 'globex').click();
  await link(page, 'Older runs').click();
  await expect.poll(() => rows(page).count()).toBe(10);
  await rows(page).getByRole('link').first().click();
  expect(await link(page, 'Open the trace in Jaeger').getAttribute('href')).toBe(
    `http://localhost:16686/trace/${traceId}`,
  );
});

test('approvals: a question arrives by itself, shows the exact call, and is answered by keyboard', async () => {
  const page = await visit(browser, `${url}/approvals`, 'boss');
  await expectText(page.locator('main')).toContain('Nothing is waiting');
  const input = { dollars: 25, to: `ann\u202e${MARKUP}` };
  const ranBefore = shop.ran.length;
  await shop.send('refund', input);
  await shop.send('refund', { dollars: 900 });
  const cards = page.getByRole('article');
  await expectText(cards.last()).toContain('900');
  await expectText(cards.first()).toMatch(
    /refund 1 h 5\d min left A refund needs approval.*Caller ann.*policy\/approve/,
  );
  await expectText(cards.first()).toContain(`refund { "dollars": 25, "to": "ann\\u202e${MARKUP}" }`);
  await expectAccessible(page, 'approvals');

  await button(cards.first(), 'Approve').focus();
  await page.keyboard.press('Enter');
  await expectText(page.getByRole('dialog')).toContain('Approve refund for ann?');
  await expectAccessible(page, 'confirm');
  // The focus starts on Cancel, so a second Enter approves nothing.
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  // It opens again even before the browser has reported that it closed.
  const reopened = await button(cards.first(), 'Approve').evaluate(async (approve: HTMLElement) => {
    const cancel = () => document.querySelector<HTMLElement>('dialog button')?.click();
    for (const press of [() => approve.click(), cancel, () => approve.click()]) await Promise.resolve(press());
    const isOpen = document.querySelector('dialog')?.open;
    cancel();
    return isOpen;
  });
  expect(reopened).toBe(true);
  for (const key of ['Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
  await expectText(page.locator('.toast')).toContain('Your approval was sent. The run has finished.');

  await expect.poll(() => cards.count()).toBe(1);
  await confirm(page, button(cards, 'Decline'), 'Decline');
  await expectText(page.locator('main')).toContain('Nothing is waiting');
  expect(shop.ran.slice(ranBefore)).toEqual([input]);
  expect(shop.answers.map(({ answer, by }) => [answer, by['hookbus.identity']])).toEqual([
    [true, 'boss'],
    [false, 'boss'],
  ]);
});

test('over TLS, an approver signs in and answers an agent that has TLS too', async () => {
  const { ca, server: tls, remove } = makeCertificates();
  onTestFinished(remove);
  const own = await openSite(nats);
  onTestFinished(() => own.close());
  const security = { tls, tokensFile: own.tokensFile, approvers: ['boss'] };
  const { agent, ran, send } = await own.shop(security, { ca });
  await send('refund', { dollars: 25 });

  const secured = await own.console({ ...security, agents: [agent.address], agentTls: { ca } });
  const page = await visit(browser, `${secured.url}/approvals`, 'boss');
  await confirm(page, button(page, 'Approve'), 'Approve');
  await expectText(page.locator('main')).toContain('Nothing is waiting');
  expect(ran).toEqual([{ dollars: 25 }]);
});

test('a question that repeats its call shows it once, and its run says whether anybody was asked', async () => {
  const ask = (event) => void event.interrupt({ name: 'check', reason: event.toolUse.input });
  const registerHooks = (registry) => registry.addGuard(BeforeToolCallEvent, ask, { name: 'ask' });
  const own = await openSite(nats);
  onTestFinished(() => own.close());
  await own.serve({ name: 'desk', registerHooks });
  const { agent, send } = await own.shop({});
  await send('credit', { dollars: 77 });
  await send('credit', { dollars: 5000 });

  const page = await visit(browser, `${(await own.console({ agents: [agent.address] })).url}/approvals`);
  await expectText(page.getByRole('article')).toMatch(/^credit no time limit credit \{ "dollars": 77 \} Caller/);
  await link(page, 'Runs').click();
  await expectText(rows(page)).toMatch(/refused.*paused.*desk\/ask asked "check"/);
  await rows(page).getByRole('link').first().click();
  await expectText(page.locator('.findings')).toContain('nobody was asked');
});

test('chains: hooks in running order, a candidate beside live, and orders and a promotion that are recorded', async () => {
  await site.serve(policy('2.0.0', { limit: 10, asks: false }), { shadow: true });
  await site.serve(policy('1.1.0', { asks: false }));
  await shop.send('credit', { dollars: 50 });
  const page = await visit(browser, url, 'ops');
  const chain = page.getByRole('list', { name: 'BeforeToolCall' });
  await expectText(chain).toMatch(/limit candidate .*guard limit \d+ calls .* 1 refused .*guard approve/);
  await expectAccessible(page, 'chains');

  await chain.getByRole('link').first().click();
  await expectText(page.locator('.panel')).toContain('Only the candidate refused 1, and only the live service 0');
  await expectAccessible(page, 'service');

  await confirm(page, button(page, 'Shadow policy/limit'), 'Shadow');
  await expectText(chain).toContain('limit shadow');
  await shop.send('credit', { dollars: 7000 });
  expect(shop.ran.at(-1)).toEqual({ dollars: 7000 });
  await confirm(page, button(page, 'Disable all of policy'), 'Disable');
  await expectText(chain).toContain('approve disabled');
  await confirm(page, button(page, 'Enable all of policy'), 'Enable');
  await confirm(page, button(page, 'Promote 1.1.0'), 'Promote');
  await expectText(page.locator('.toast')).toContain('policy is now at 1.1.0. It drops the hook approve');

  await link(page, 'Changes').click();
  await expectText(rows(page)).toMatch(
    /promoted policy ops.*enabled policy ops.*disabled policy ops.*shadowed policy\/limit ops/,
  );
  await expectAccessible(page, 'changes');
});

test('observers: what one set aside is shown with its failure, and can be requeued', async () => {
  let isBroken = true;
  let exported = 0;
  const send = () => {
    if (isBroken) throw new Error('The warehouse is closed');
    exported++;
  };
  const registerHooks = (registry) => registry.addObserver(AfterInvocationEvent, send, { name: 'send' });
  await site.serve({ name: 'export', registerHooks }, { observerRetryDelaysMs: [] });
  await shop.send('credit', { dollars: 1 });

  const page = await visit(browser, `${url}/observers`, 'ops');
  await link(page, '1 event').click();
  await expectText(page.getByRole('table', { name: 'Events' })).toContain('AfterInvocation');
  await expectAccessible(page, 'observers');
  isBroken = false;
  await confirm(page, button(page, 'Requeue all'), 'Requeue');
  await expect.poll(() => exported).toBe(1);
  await expectText(page.locator('main')).toContain('has set aside 0 events');
});

test('an empty bus says what to do, and when NATS is down the page says so and recovers', async () => {
  const ownNats = await startNats();
  const empty = await openSite(ownNats);
  onTestFinished(() => empty.close().then(ownNats.stop));
  const page = await visit(browser, (await empty.console()).url);
  const advice = {
    Runs: 'new DecisionLog',
    Approvals: 'hookbus console --agent',
    Usage: 'new DecisionLog',
    Changes: 'Nothing has changed yet',
    Observers: 'No observer has a queue',
    Chains: 'hookbus worker sql-policy.ts',
  };
  for (const [screen, text] of Object.entries(advice)) {
    await link(page, screen).click();
    await expectText(page.locator('main')).toContain(text);
  }

  await ownNats.kill();
  await expectText(page.getByRole('alert')).toMatch(/^NATS doesn't answer[^]*is back\.$/);
  await expectAccessible(page, 'down');
  await ownNats.restart();
  await empty.serve(policy('1.0.0'));
  await expectText(page.locator('.lifecycle')).toContain('limit');
  await expect.poll(() => page.getByRole('alert').count()).toBe(0);
});

test('a screen that gets an answer of another version says so, and the others still work', async () => {
  const page = await visit(browser, `${(await site.console()).url}/chains`);
  await page.route('**/api/changes', (route) => route.fulfill({ json: { renamed: [] } }));
  await link(page, 'Changes').click();
  await expectText(page.getByRole('alert')).toContain('Reload the page');
  await expectAccessible(page, 'undrawable');
  await link(page, 'Chains').click();
  await expectText(page.locator('.lifecycle')).toContain('BeforeToolCall');
});

test("another site's page can link to a console with no login, but can't read it or act through it", async () => {
  const open = (await site.console()).url;
  const html = `<a href="${open}/changes">link</a>`;
  const other = createServer((_request, response) => response.setHeader('content-type', 'text/html').end(html));
  onTestFinished(() => void other.close().closeAllConnections());
  await once(other.listen(0, '127.0.0.1'), 'listening');
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(`http://localhost:${(other.address() as any).port}`);

  const before = await site.operator.log();
  const outcomes = await page.evaluate((open) => {
    const init = { method: 'POST', body: '{"mode": "disabled", "service": "privacy"}' };
    const headers = { 'content-type': 'application/json' };
    const sent = [fetch(`${open}/api/order`, { ...init, headers }), fetch(`${open}/api/order`, init), fetch(open)];
    return Promise.allSettled(sent).then((all) => all.map(({ status }) => status));
  }, open);
  expect(outcomes).toEqual(['rejected', 'rejected', 'rejected']);
  expect(await site.operator.log()).toEqual(before);

  await link(page, 'link').click();
  await expectText(rows(page)).toContain('registered');
});

test('the demo keeps running behind the console, with traffic and a refund to approve', async () => {
  const demo = startNode(['services/demo/dist/main.js', '--console']);
  onTestFinished(async () => void (await demo.stop('SIGINT')));
  const [, address] = await demo.waitFor(/Open (\S+) in a browser/);
  const page = await visit(browser, `${address}/approvals`);
  await expectText(page.getByRole('article').first()).toMatch(/customer@example\.com.*tenant \w+/);
  await confirm(page, button(page.getByRole('article').first(), 'Approve'), 'Approve');
  await link(page, 'Runs').click();
  await expectText(rows(page)).toMatch(/ok support/);
  expect(await page.locator('main').innerText()).not.toContain('declined');
  expect((await demo.stop('SIGINT')).code).toBe(0);
});
