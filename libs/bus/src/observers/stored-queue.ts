import { DiscardPolicy, RetentionPolicy, type StoredMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { Observation } from 'hookbus/proto/bus';
import type { Connection } from '../connection.js';
import { Bodies } from '../store/bodies.js';
import { Codes, hasApiCode } from '../store/refusals.js';
import { Stream } from '../store/stream.js';
import { UnfinishedWrites } from '../store/unfinished-writes.js';
import { tryDecode } from '../wire/envelopes.js';
import { Subjects } from '../wire/subjects.js';
import { queueApi } from './queue-api.js';

export const CONSUMER_NAME = 'workers';
/** On an event that was set aside: how its observer last failed. */
export const FAILURE_HEADER = 'Hookbus-Failure';

/**
 * Where one observer's events wait in JetStream. Each observer has streams of its own, which take only a share
 * of the store, so that its backlog blocks no other's. A full stream refuses new events, and never drops old ones.
 */
export class StoredQueue {
  readonly stream: Stream;
  readonly asideStream: Stream;
  readonly events: string;
  readonly aside: string;
  /** The pieces of a large event lie beside the queue, where its consumer doesn't look. */
  readonly bodies: Bodies;
  readonly prefix: string;
  readonly #unfinished: UnfinishedWrites;

  /** The queue that a stream belongs to, if it is one of this namespace's. */
  static ofStream(connection: Connection, stream: string): StoredQueue | undefined {
    const [product, namespace, kind, service, observer] = stream.split('+');
    const isQueue = product === 'hookbus' && namespace === connection.namespace && kind === 'queue';
    return isQueue && service && observer ? new StoredQueue(connection, service, observer) : undefined;
  }

  constructor(
    readonly connection: Connection,
    readonly service: string,
    readonly observer: string,
  ) {
    const subjects = new Subjects(connection.namespace, service);
    const prefix = subjects.queue(observer);
    this.events = `${prefix}.event`;
    this.aside = subjects.aside(observer);
    const api = () => queueApi(connection, service);
    this.stream = new Stream(
      connection,
      'queue',
      {
        // No name holds a "+".
        name: `hookbus+${connection.namespace}+queue+${service}+${observer}`,
        subjects: [`${prefix}.>`],
        // `interest` would drop what is published before the consumer exists.
        retention: RetentionPolicy.Workqueue,
        discard: DiscardPolicy.New,
        duplicate_window: nanos(30_000),
      },
      api,
    );
    this.asideStream = new Stream(
      connection,
      'aside',
      {
        name: `hookbus+${connection.namespace}+aside+${service}+${observer}`,
        subjects: [this.aside],
        discard: DiscardPolicy.New,
      },
      api,
    );
    this.prefix = prefix;
    this.#unfinished = new UnfinishedWrites(this.stream, `${prefix}.unfinished`);
    this.bodies = new Bodies(this.stream, prefix, this.#unfinished);
  }

  /** From now on, frees the pieces that agents and workers leave behind when they die. */
  keepCollecting(): void {
    this.#unfinished.keepCollecting(async ({ key, from }) => {
      // An event that is set aside or requeued is stored in its new place before it leaves the old one.
      const inQueue = () => refersTo(key, this.stream.messages(this.events, from));
      return (await inQueue()) || (await refersTo(key, this.asideStream.messages(this.aside))) || inQueue();
    });
  }

  stopCollecting(): void {
    this.#unfinished.stopCollecting();
  }
}

async function refersTo(piecesKey: string, events: AsyncIterable<StoredMsg>): Promise<boolean> {
  try {
    for await (const { data } of events) if (tryDecode(Observation, data)?.body?.piecesKey === piecesKey) return true;
  } catch (error) {
    if (!hasApiCode(error, Codes.StreamNotFound)) throw error;
  }
  return false;
}
