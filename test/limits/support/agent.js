// An agent for tests to run under a small heap. Each line of input is a prompt, and it prints how that ended.
import { createInterface } from 'node:readline';
import { Agent } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';

const bus = await connectBus(JSON.parse(process.argv[2]));
console.log('ready');
for await (const prompt of createInterface({ input: process.stdin })) {
  const ending = await new Agent({ model: new ScriptedModel(['ok']), bus }).invoke(prompt).catch((error) => error);
  console.log(`${prompt}: ${ending.code ?? ending.text}`);
}
await bus.close();
