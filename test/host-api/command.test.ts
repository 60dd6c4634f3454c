import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import { BeforeToolCallEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';
import { startNats } from 'hookbus/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cancelWith, guard } from '../../libs/testing/src/conformance/providers.js';
import { expectShortFailure, project } from '../cli/support.js';
import { writeDocExamples } from '../support/doc-examples.js';
import { StepsStream } from './client.js';
import { connect } from './support.js';

test.for([
  [['--host', '0.0.0.0'], 'lacks TLS'],
  [['--trust', 'portal'], 'callers have none'],
] as const)('hookbus host %j does not start', async ([flags, message]) => {
  expectShortFailure(await project({}).run(['host', ...flags]), message);
});

test("the guide's program is refused by a guard in a worker, and SIGTERM lets an invocation finish", async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const host = project({}, { NATS_URL: nats.url }).start(['host', '--port', '0', '--require', 'sql-policy']);
  const [, address] = await host.waitFor(/"address":"(.*?)"/);
  const begin = (stream = new StepsStream(connect(address))) => stream.ask('begin').then(() => stream);
  await expect(begin()).rejects.toMatchObject({
    code: status.UNAVAILABLE,
    details: expect.stringContaining('sql-policy'),
  });

  const worker = await serveHooks(guard('sql-policy', BeforeToolCallEvent, cancelWith('No drops')), {
    servers: nats.url,
  });
  onTestFinished(() => worker.close());
  const folder = writeDocExamples();
  vi.stubEnv('HOOKBUS_HOST_ADDRESS', address);
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => void [vi.unstubAllEnvs(), log.mockRestore(), rmSync(folder, { recursive: true })]);
  await import(join(folder, 'ask-first.ts'));
  expect(log.mock.calls).toMatchObject([[{ toolResult: expect.stringContaining('No drops') }]]);

  const open = await begin();
  host.child.kill('SIGTERM');
  const tryAnother = () =>
    begin().then(
      (stream) => stream.ask('end'),
      ({ details }) => details,
    );
  await expect.poll(tryAnother).toBe('The host service is shutting down. Try again.');
  expect((await open.ask('end')).kind.value.outcome.$case).toBe('result');
  expect((await host.exited).code).toBe(0);
});
