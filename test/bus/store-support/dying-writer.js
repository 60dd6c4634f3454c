// An agent with a very large prompt, which the test kills while its pieces are being stored.
import { Agent, SessionManager } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';

const { sessionId, text, ...options } = JSON.parse(process.argv[2]);
const bus = await connectBus(options);
const stored = sessionId && { sessionId, hooks: [new SessionManager({ store: bus.sessions })] };
await new Agent({ model: new ScriptedModel(['ok']), bus, ...stored }).invoke(text.repeat(2e7 / text.length));
