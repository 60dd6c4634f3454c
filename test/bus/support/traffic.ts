import { Reply, Request } from 'hookbus/proto/bus';

export interface Overheard {
  readonly service: string;
  /** The kind of request, or of reply. */
  readonly kind: string;
  readonly isRequest: boolean;
  readonly wantsReply: boolean;
  readonly bytes: Buffer;
}

/** Depends on the clock, and not on what an invocation does. */
const BACKGROUND = new Set(['who', 'presence', 'probe', 'working', 'recheck', undefined]);

/** Listens to all services. The function that it gives runs some work, and resolves with what crossed the bus meanwhile. */
export async function listenIn(rig) {
  const { nats } = await rig.client();
  let heard: Overheard[] = [];
  nats.subscribe(rig.subject('*', '>'), {
    callback(_error, { subject, data, reply }) {
      const [, , , service, channel] = subject.split('.');
      const isRequest = channel === 'replica' || channel === 'all';
      if (!isRequest && channel !== 'reply') return;
      const kind = kindOf(isRequest ? Request : Reply, data);
      if (BACKGROUND.has(kind)) return;
      heard.push({ service, kind, isRequest, wantsReply: Boolean(reply), bytes: Buffer.from(data) });
    },
  });
  await nats.flush();
  return async (work: () => Promise<unknown>) => {
    await nats.flush();
    heard = [];
    await work();
    await nats.flush();
    return heard.splice(0);
  };
}

/** The answer to a lease check is under `reply` too, and is no `Reply`. */
function kindOf(type, data) {
  try {
    return type.decode(data).kind?.$case;
  } catch {
    return undefined;
  }
}

export function totalBytes(heard: readonly Overheard[]) {
  return heard.reduce((total, { bytes }) => total + bytes.length, 0);
}

export function holding(heard: readonly Overheard[], text: string) {
  return heard.filter(({ bytes }) => bytes.includes(text)).length;
}
