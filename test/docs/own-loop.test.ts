import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { BeforeToolCallEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';
import { startNats } from 'hookbus/testing';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { guard } from '../../libs/testing/src/conformance/providers.js';
import { writeDocExamples } from '../support/doc-examples.js';

const folder = writeDocExamples();
afterAll(() => rmSync(folder, { recursive: true }));

test("the page's program is refused by a guard in a worker", async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const policy = guard('sql-policy', BeforeToolCallEvent, (event) => {
    event.cancel = `${String(event.context.attributes.tenant)} may not ${String(event.toolUse.input.sql)}`;
  });
  const worker = await serveHooks(policy, { servers: nats.url });
  onTestFinished(() => worker.close());
  vi.stubEnv('NATS_URL', nats.url);
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => void [vi.unstubAllEnvs(), log.mockRestore()]);

  await import(join(folder, 'own-loop-main.ts'));

  expect(log.mock.calls).toEqual([[[{ text: 't1 may not DROP TABLE users' }], 'I may not.']]);
});

describe("the page's loop, under the page's conformance test", async () => {
  await import(join(folder, 'own-loop.test.ts'));
});
