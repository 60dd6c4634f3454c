// An agent in a process of its own, for tests to kill and freeze. Its tool waits for SIGUSR2.
import { once } from 'node:events';
import { Agent, SessionManager, tool } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';

const bus = await connectBus(JSON.parse(process.argv[2]));
const run = async () => {
  const told = once(process, 'SIGUSR2');
  console.log('ready');
  await told;
  return 'late result';
};
const agent = new Agent({
  model: new ScriptedModel([{ toolUses: [{ name: 'wait' }] }, 'late answer']),
  tools: [tool({ name: 'wait', description: 'Waits', inputSchema: { type: 'object' }, run })],
  hooks: [new SessionManager({ store: bus.sessions })],
  sessionId: 'shared',
  bus,
});
const ending = await agent.invoke('first').catch((error) => error.cause);
console.log(`ended: ${ending.code ?? ending.text}`);
await bus.close();
