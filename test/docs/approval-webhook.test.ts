import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { startNats } from 'hookbus/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openSite, tokenOf } from '../console/site.js';
import { writeDocExamples } from '../support/doc-examples.js';

test("the console guide's webhook is sent for a question, again after a failure, and links to it", async () => {
  const received = [];
  const receiver = createServer(async (request, response) => {
    received.push({ key: request.headers['idempotency-key'], body: await json(request) });
    response.writeHead(received.length === 1 ? 503 : 204).end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const nats = await startNats();
  const site = await openSite(nats);
  const folder = writeDocExamples();
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
    await site.close();
    await nats.stop();
    receiver.close().closeAllConnections();
  });
  const shop = await site.shop();
  const { url } = await site.console({ agents: [shop.agent.address] });
  vi.stubEnv('WEBHOOK_URL', `http://127.0.0.1:${(receiver.address() as any).port}`);
  vi.stubEnv('CONSOLE_URL', url);
  await site.serve((await import(join(folder, 'notify-approvers.ts'))).default, { observerRetryDelaysMs: [10] });

  await shop.send('credit', { dollars: 1 });
  await shop.send('refund', { dollars: 25, to: 'ann@example.com' });
  await expect.poll(() => received.length).toBe(2);

  const headers = { 'content-type': 'application/json', authorization: `Bearer ${tokenOf('boss')}` };
  const inbox: any = await (await fetch(`${url}/api/inbox`, { method: 'POST', headers, body: '{}' })).json();
  const [{ id }] = inbox.questions;
  const sent = { key: id, body: { text: `policy/approve needs an answer for shop: ${url}/approvals?question=${id}` } };
  expect(received).toEqual([sent, sent]);
});
