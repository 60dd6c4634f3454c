import { setTimeout as delay } from 'node:timers/promises';
import type { Presence } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { decodeReply, encodeRequest } from '../wire/envelopes.js';
import { Inbox } from '../wire/inbox.js';
import { Subjects } from '../wire/subjects.js';

/** How long replicas have to speak up. */
const ROLL_CALL_MS = 300;

/** The replicas of a service that answer right now. */
export async function rollCall(connection: Connection, address: string): Promise<Presence[]> {
  const subjects = new Subjects(connection.namespace, address);
  const present: Presence[] = [];
  const inbox = new Inbox(connection, subjects);
  inbox.send(subjects.all, encodeRequest('', { $case: 'who', value: {} }), (data) => {
    const reply = data && decodeReply(data);
    if (reply?.$case === 'presence') present.push(reply.value);
  });
  await delay(ROLL_CALL_MS);
  inbox.close();
  return present;
}
