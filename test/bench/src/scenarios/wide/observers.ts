import { equal } from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { AckPolicy, jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { compare, on } from '../../compare.js';
import { atOnce } from '../../measure.js';
import type { Section } from '../../report.js';
import { type Contender, startWithProviders } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { EVENTS_PER_TURN, type Work } from '../../work/script.js';

const WIDTH = 16;
const INPUTS = [
  { input: '300 bytes', messageBytes: 300, total: 160 },
  { input: '100 KB', messageBytes: 100_000, total: 16 },
];

/** The floor: a stream that is written, and read in order. Each message is acknowledged before the next is sent. */
async function bareQueue(rig: Rig) {
  const { servers, namespace: name } = rig.newBus();
  const nats = await connect({ servers, noAsyncTraces: true });
  rig.afterwards(() => nats.close());
  const manager = await jetstreamManager(nats);
  await manager.streams.add({ name, subjects: [name], retention: 'workqueue' });
  await manager.consumers.add(name, { durable_name: name, ack_policy: AckPolicy.Explicit, max_ack_pending: 1 });
  const client = jetstream(nats);
  const consumer = await client.consumers.get(name, name);
  return async (total: number, bytes: number) => {
    const payload = Buffer.alloc(bytes);
    let read = 0;
    const readAll = async () => {
      for await (const message of await consumer.fetch({ max_messages: total })) {
        message.ack();
        read++;
      }
    };
    await Promise.all([readAll(), atOnce({ total, width: WIDTH }, () => client.publish(name, payload))]);
    equal(read, total);
  };
}

async function untilObserved({ agents, hosts }: Contender, work: Work, total: number): Promise<void> {
  const seen = async () => (await hosts[0]?.call('hookCalls')) ?? 0;
  const expected = (await seen()) + total * EVENTS_PER_TURN;
  await agents[0].call('invokeMany', work, { total, width: WIDTH });
  while ((await seen()) < expected) await delay(5);
}

export async function observers(rig: Rig): Promise<Section> {
  const [pass, ordered, unordered] = await Promise.all([
    bareQueue(rig),
    startWithProviders(rig, 'ordered', ['observer']),
    startWithProviders(rig, 'unordered', ['unorderedObserver']),
  ]);
  const rows = [];
  for (const { input, messageBytes, total } of INPUTS) {
    const work = { seed: 1, messageBytes, steps: 1 };
    const events = total * EVENTS_PER_TURN;
    const trials = {
      'bare JetStream, in order': () => pass(events, messageBytes + 500),
      'an ordered observer': () => untilObserved(ordered, work, total),
      'an unordered observer': () => untilObserved(unordered, work, total),
    };
    rows.push(...on(`${events} events, messages of ${input}`, await compare(rig, { rounds: 5, warmUp: 2 }, trials)));
  }
  return { title: `${WIDTH} turns at once, until an observer in a worker has had every event`, rows, targets: [] };
}
