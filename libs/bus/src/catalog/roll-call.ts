import { setTimeout as delay } from 'node:timers/promises';
import type { Presence } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { decodeReply, encodeRequest } from '../wire/envelopes.js';
import { Inbox } from '../wire/inbox.js';
import { Subjects } from '../wire/subjects.js';

/** Replicas have 300 ms to speak up. It passes in steps, so that a stall of this process uses up only one of them. */
const ROLL_CALL = { steps: 10, stepMs: 30 };

/** The replicas of a service that answer right now. */
export async function rollCall(connection: Connection, address: string): Promise<Presence[]> {
  const subjects = new Subjects(connection.namespace, address);
  const present: Presence[] = [];
  const inbox = new Inbox(connection, subjects);
  askWho(inbox, subjects, (presence) => presence && present.push(presence));
  for (let step = 0; step < ROLL_CALL.steps; step++) await delay(ROLL_CALL.stepMs);
  inbox.close();
  return present;
}

/** Calls back for each replica that answers, or with nothing if none is subscribed. Returns a function that stops it. */
export function askWho(inbox: Inbox, { all }: Subjects, onAnswer: (presence?: Presence) => void): () => void {
  return inbox.send(all, encodeRequest('', { $case: 'who', value: {} }), (data) => {
    if (!data) return onAnswer();
    const reply = decodeReply(data);
    if (reply?.$case !== 'presence') return;
    const { release, manifestDigest } = reply.value;
    onAnswer({ ...reply.value, release: release || manifestDigest });
  });
}
