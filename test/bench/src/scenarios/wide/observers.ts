import { setTimeout as delay } from 'node:timers/promises';
import { AckPolicy, jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { compare, on } from '../../compare.js';
import { atOnce } from '../../measure.js';
import type { Section } from '../../report.js';
import { startWithProviders, usageOf } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { EVENTS_PER_TURN } from '../../work/script.js';

const WIDTH = 16;

/** The floor: a JetStream stream that is written, read and acknowledged, with no encoding. */
async function bareQueue(rig: Rig) {
  const { servers, namespace: name } = rig.newBus();
  const nats = await connect({ servers, noAsyncTraces: true });
  rig.afterwards(() => nats.close());
  const manager = await jetstreamManager(nats);
  await manager.streams.add({ name, subjects: [name], retention: 'workqueue' });
  await manager.consumers.add(name, { durable_name: name, ack_policy: AckPolicy.Explicit });
  const client = jetstream(nats);
  const consumer = await client.consumers.get(name, name);
  return async (total: number, bytes: number) => {
    const payload = Buffer.alloc(bytes);
    const read = async () => {
      for await (const message of await consumer.fetch({ max_messages: total })) message.ack();
    };
    await Promise.all([read(), atOnce({ total, width: WIDTH }, () => client.publish(name, payload))]);
  };
}

export async function observers(rig: Rig): Promise<Section> {
  const [pass, plain, observed] = await Promise.all([
    bareQueue(rig),
    startWithProviders(rig, 'no guard', []),
    startWithProviders(rig, 'observer', ['observer']),
  ]);
  const rows = [];
  for (const [input, messageBytes, total] of [
    ['300 bytes', 300, 160],
    ['100 KB', 100_000, 16],
  ] as const) {
    const work = { seed: 1, messageBytes, steps: 1 };
    const events = total * EVENTS_PER_TURN;
    let seen = (await usageOf(observed)).hookCalls;
    const timings = await compare(
      rig,
      { rounds: 5, warmUp: 2 },
      {
        'bare JetStream, a message for each event': () => pass(events, messageBytes + 500),
        'the turns with no observer': () => plain.agents[0].call('invokeMany', work, { total, width: WIDTH }),
        async 'the turns, until an observer has had every event'() {
          seen += events;
          await observed.agents[0].call('invokeMany', work, { total, width: WIDTH });
          while (((await observed.hosts[0]?.call('hookCalls')) ?? 0) < seen) await delay(2);
        },
      },
    );
    rows.push(...on(`${events} events, messages of ${input}`, timings));
  }
  return { title: `An observer of every event in a worker, ${WIDTH} turns at once`, rows, targets: [] };
}
