import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SessionManager } from 'hookbus/agent';
import { AuditLog } from 'hookbus/guards';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { startSpanCollector } from 'hookbus/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { refusing, toolAgent } from '../bus/support/agents.js';
import { project } from '../cli/support.js';
import { runsIn, test } from './support.js';

test('a trace has the named attributes and no idle built-ins, and both logs lead to it', async ({ rig, site }) => {
  const collector = await startSpanCollector();
  onTestFinished(collector.stop);
  const env = { ...collector.env, HOOKBUS_TRACE_ATTRIBUTES: 'tenant, absent' };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const telemetry = await startTelemetry({ serviceName: 'traced' });
  const file = join(project({}).dir, 'audit.jsonl');
  const bus = await rig.bus();

  const stored = [refusing('policy'), new SessionManager({ store: bus.sessions })];
  await toolAgent({ name: 'plain', hooks: stored }).invoke('go');
  const logged = [refusing('policy'), site.log(), new AuditLog({ file, reasons: true })];
  await toolAgent({ hooks: logged }).invoke('MARKER', { attributes: { tenant: 'acme', token: 'MARKER' } });
  const [run] = await runsIn(site.history, 1);
  await expect.poll(() => readFileSync(file, 'utf8')).toMatch(/AfterInvocation.*\n$/);
  await telemetry.shutdown();

  const [plain, root] = ['plain', 'agent'].map((name) =>
    collector.spans.find((span) => span.name === `invoke_agent ${name}`),
  );
  expect(root.attributes['hookbus.attribute.tenant']).toBe('acme');
  expect(JSON.stringify(collector.spans) + readFileSync(file, 'utf8')).not.toContain('MARKER');
  const lines = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(new Set([run, ...lines].map(({ traceId }) => traceId))).toEqual(new Set([root.traceId]));
  expect(lines.flatMap(({ decisions }) => decisions)).toMatchObject([{ reason: 'policy says no' }]);

  const rows = collector.spans.filter(({ traceId }) => traceId === plain.traceId).map(({ name }) => name);
  expect([...new Set(rows)].sort()).toEqual([
    'AfterInvocation',
    'BeforeInvocation',
    'BeforeToolCall',
    'MessageAdded',
    'chat scripted',
    'invoke_agent plain',
    'policy/judge',
    'session-manager/release',
    'session-manager/restore',
    'session-manager/save',
  ]);
});
