import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startNats } from 'hookbus/testing';
import { startHookbus } from '../support/processes.js';
import { connect } from './client.js';

const fixture = (name) => `test/service/fixtures/${name}.ts`;

/** A NATS, and ways to start processes on it. All of it ends with the test. */
export async function startSystem(onTestFinished) {
  const nats = await startNats();
  const dir = mkdtempSync(join(tmpdir(), 'hookbus-service-'));
  const JOURNAL = join(dir, 'journal');
  writeFileSync(JOURNAL, '');
  onTestFinished(() => nats.stop().then(() => rmSync(dir, { recursive: true })));
  const start = (args, env) => {
    const started = startHookbus(args, { env: { NATS_URL: nats.url, JOURNAL, ...env } });
    onTestFinished(() => started.stop());
    return started;
  };
  return {
    nats,
    journal: () => readFileSync(JOURNAL, 'utf8').split('\n').filter(Boolean),
    async worker(name, env) {
      const worker = start(['worker', fixture(name)], env);
      await worker.waitFor(/"ready"/);
      return worker;
    },
    async agent(flags = [], env = {}) {
      const agent = start(['agent', fixture('clerk'), '--port', '0', ...flags], env);
      const client = connect((await agent.waitFor(/"address":"(.+?)".*listening/))[1]);
      onTestFinished(client.close);
      return { ...agent, client };
    },
  };
}
