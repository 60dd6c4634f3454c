import { DiscardPolicy, RetentionPolicy } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { queueApi } from '../confinement/queue-api.js';
import type { Connection } from '../connection.js';
import { Bodies } from '../store/bodies.js';
import { Stream } from '../store/stream.js';
import { Subjects } from '../wire/subjects.js';

const MAX_BACKLOG_BYTES = 256 * 2 ** 20;
const MAX_ASIDE_BYTES = 64 * 2 ** 20;

export const CONSUMER_NAME = 'workers';
/** On an event that was set aside: how its observer last failed. */
export const FAILURE_HEADER = 'Hookbus-Failure';

/**
 * Where one observer's events wait in JetStream. Each observer has streams of its own, so that its
 * backlog takes no room from another's. A full stream refuses new events, and never drops old ones.
 */
export class StoredQueue {
  readonly stream: Stream;
  readonly asideStream: Stream;
  readonly events: string;
  readonly aside: string;
  /** The pieces of a large event lie beside the queue, where its consumer doesn't look. */
  readonly bodies: Bodies;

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
      {
        // No name holds a "+".
        name: `hookbus+${connection.namespace}+queue+${service}+${observer}`,
        subjects: [`${prefix}.>`],
        // `interest` would drop what is published before the consumer exists.
        retention: RetentionPolicy.Workqueue,
        discard: DiscardPolicy.New,
        max_bytes: MAX_BACKLOG_BYTES,
        duplicate_window: nanos(30_000),
      },
      api,
    );
    this.asideStream = new Stream(
      connection,
      {
        name: `hookbus+${connection.namespace}+aside+${service}+${observer}`,
        subjects: [this.aside],
        discard: DiscardPolicy.New,
        max_bytes: MAX_ASIDE_BYTES,
      },
      api,
    );
    this.bodies = new Bodies(this.stream, prefix);
  }
}
