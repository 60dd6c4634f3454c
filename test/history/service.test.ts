import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { vi } from 'vitest';
import { expectShortFailure, project } from '../cli/support.js';
import { test } from './support.js';

const AGENT = `import { ScriptedModel } from 'hookbus/models';
export default { name: 'clerk', model: new ScriptedModel(['ok'], { repeat: true }) };`;

test('the agent service stores the named attributes, and starts their retention', async ({ rig, expect }) => {
  const { start, run } = project({ 'agent.ts': AGENT }, { NATS_URL: rig.nats.url, HOOKBUS_NAMESPACE: rig.namespace });
  const serving = ['agent', 'agent.ts', '--port', '0'];
  const refused = run([...serving, '--keep-sessions', '6m']);
  const first = start([...serving, '--session-attributes', 'tenant, customer']);
  const [, address] = await first.waitFor(/"address":"([^"]+)"/);
  const attributes = ['--attribute', 'customer=7', '--attribute', 'token=secret'];
  await run(['run', 'hi', '--address', address, '--session', 's1', ...attributes]);
  const bus = await rig.bus();
  const stored = async () => (await bus.sessions.list()).sessions.map((session) => session.attributes);
  expect(await stored()).toEqual([{ customer: '7' }]);
  expectShortFailure(await refused, 'such as "30d"');

  const retain = vi.spyOn(bus.sessions, 'retain');
  const clerk = new Agent({ name: 'clerk', model: new ScriptedModel(['ok']) });
  await (await serveAgent(clerk, { port: 0, bus, keepSessions: '2d' })).close();
  expect(retain.mock.calls).toEqual([[{ agent: 'clerk', keepMs: 2 * 86_400_000 }]]);

  const unstored = serveAgent(new Agent({ model: new ScriptedModel(['ok']) }), { port: 0, keepSessions: '1d' });
  await expect(unstored).rejects.toThrow('conversations that the service stores');
});
