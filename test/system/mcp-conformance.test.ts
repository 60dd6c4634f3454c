import { startNats } from 'hookbus/testing';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startHookbus, startNode } from '../support/processes.js';

const SUITE = `${ROOT}node_modules/@modelcontextprotocol/conformance/dist/index.js`;

/** The scenarios that need what the gateway refuses unless it is told to pass it. */
const UNJUDGED = [
  'elicitation-sep1034-defaults',
  'elicitation-sep1330-enums',
  'tools-call-elicitation',
  'tools-call-sampling',
  'logging-set-level',
  'tools-call-with-logging',
];

function kept(started) {
  onTestFinished(() => started.stop());
  return started;
}

/** By scenario, how many checks passed and failed. */
async function runSuite(url) {
  const { stdout } = await kept(startNode([SUITE, 'server', '--url', url, '--suite', 'all'])).exited;
  const lines = stdout.matchAll(/^\S+ ([\w-]+): (\d+) passed, (\d+) failed$/gm);
  return Object.fromEntries([...lines].map(([, name, passed, failed]) => [name, { passed: +passed, failed: +failed }]));
}

const failing = (results) => Object.keys(results).filter((name) => results[name].failed > 0);

test('the official suite does as well through the gateway as directly, but for what is refused', async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const env = { NATS_URL: nats.url };
  const server = kept(startNode(['test/gateway/fixtures/conformance-server.js']));
  const worker = kept(startHookbus(['worker', 'test/gateway/fixtures/redactor.ts'], { env }));
  const url = `http://127.0.0.1:${(await server.waitFor(/port (\d+)\./))[1]}/mcp`;
  await worker.waitFor(/"ready"/);
  const gateway = async (...flags) => {
    const started = kept(startHookbus(['mcp', '--require', 'redactor', '--port', '0', ...flags, url], { env }));
    return (await started.waitFor(/"url":"(.+?)"/))[1];
  };

  const direct = await runSuite(url);
  expect(Object.keys(direct)).toHaveLength(32);
  expect(failing(direct)).toEqual([]);
  expect(await runSuite(await gateway('--pass', 'logging,sampling,elicitation'))).toEqual(direct);

  const byDefault = await runSuite(await gateway());
  expect(failing(byDefault).sort()).toEqual(UNJUDGED.toSorted());
  for (const name of Object.keys(direct).filter((name) => !UNJUDGED.includes(name))) {
    expect([name, byDefault[name]]).toEqual([name, direct[name]]);
  }
});
