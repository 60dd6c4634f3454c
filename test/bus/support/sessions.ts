import { SessionManager } from 'hookbus/agent';
import { Connection } from 'hookbus/internal/bus/connection';
import { Sessions } from 'hookbus/internal/sessions';
import { SessionRecord } from 'hookbus/proto/bus';
import { chatAgent } from './agents.js';

/** Options for an agent that keeps its conversation in the bus's store. */
export function stored(bus, sessionId: string, hooks = []) {
  return { sessionId, hooks: [new SessionManager({ store: bus.sessions }), ...hooks] };
}

/** One turn, on an agent that has never seen the conversation. Resolves with what the model was sent. */
export async function say(bus, sessionId: string, prompt, { hooks = [], ...options } = {}) {
  const agent = chatAgent({ ...stored(bus, sessionId, hooks), ...options });
  await agent.invoke(prompt);
  return agent.model.requests[0]?.messages;
}

export function read(bus, sessionId: string) {
  return bus.sessions.get({ agent: 'agent', sessionId });
}

export function logStream(rig) {
  return `hookbus+${rig.namespace}+sessions`;
}

/** Every record in the store, with its content unless that lies in pieces. */
export async function records(rig) {
  const { streams } = await rig.client();
  const { first_seq, last_seq } = (await streams.info(logStream(rig))).state;
  const found = [];
  for (let seq = first_seq; seq <= last_seq; seq++) {
    const message = await streams.getMessage(logStream(rig), { seq });
    const record = message?.subject.endsWith('.log') && SessionRecord.decode(message.data);
    if (record) found.push({ ...record, content: JSON.parse(Buffer.from(record.body.json).toString() || '{}') });
  }
  return found;
}

/** A store on a connection of its own, as another process has, with these limits on its cache. */
export async function storeWith(rig, onTestFinished, limits?: ConstructorParameters<typeof Sessions>[1]) {
  const connection = await Connection.open('test', rig.options);
  onTestFinished(() => connection.close());
  return { sessions: new Sessions(connection, limits), connection };
}
