/**
 * NATS tells only its system account how large its store is, but tells anyone that a size is too large to reserve.
 * So the size is found by bisection, with requests that change nothing: each has a second fault, for which the
 * server refuses it just after it has checked the size.
 */

import { JetStreamApiError, StorageType, type StreamAPI } from '@nats-io/jetstream';
import { catalogBucket } from '../account-layout.js';
import type { Connection } from '../connection.js';
import { MiB } from '../store-limits.js';
import { Codes } from './refusals.js';

/** With this much room beyond what is used, the exact size makes no difference. */
const PLENTY_BYTES = 8192 * MiB;
const PRECISION = 1 / 128;

/** Resolves with the code of the server's refusal. */
type Probe = (bytes: number) => Promise<number | undefined>;

/** The bytes that the server's store holds at least, less what other accounts have reserved. */
export async function measureStore(
  connection: Connection,
  { used, reserved }: { used: number; reserved: number },
): Promise<number> {
  const probe = await probeFor(connection);
  const fits = async (bytes: number) => (await probe(bytes)) !== Codes.CannotReserve;
  let [fitting, excessive] = [0, Math.ceil(2 * used + PLENTY_BYTES)];
  if (await fits(excessive)) return reserved + excessive;
  while (excessive - fitting > Math.max((reserved + excessive) * PRECISION, 1)) {
    const middle = Math.floor((fitting + excessive) / 2);
    if (await fits(middle)) fitting = middle;
    else excessive = middle;
  }
  return reserved + fitting;
}

async function probeFor({ manager: { streams }, namespace, isClustered }: Connection): Promise<Probe> {
  // The size is checked before defaults are filled in, so the kind of storage must be stated.
  const invalid = { name: `hookbus+${namespace}+probe`, subjects: ['not..valid'], storage: StorageType.File };
  const createInvalid: Probe = (bytes) => refusalOf(streams.add({ ...invalid, max_bytes: bytes }));
  if (!isClustered || (await createInvalid(Number.MAX_SAFE_INTEGER)) !== Codes.InvalidConfig) return createInvalid;

  // A cluster checks the size against its store only for an update. This one moves a stream to where no server is.
  const name = await anyStreamOf(streams, namespace);
  if (!name) return createInvalid;
  const { config } = await streams.info(name);
  const placement = { cluster: 'hookbus-nowhere', tags: [] };
  return (bytes) =>
    refusalOf(streams.update(config.name, { placement, max_bytes: Math.max(config.max_bytes, 0) + bytes }));
}

async function anyStreamOf(streams: StreamAPI, namespace: string): Promise<string | undefined> {
  for await (const name of streams.names()) {
    const isOurs = name === `KV_${catalogBucket(namespace)}` || name.startsWith(`KV_hookbus_${namespace}_`);
    if (isOurs) return name;
  }
  return undefined;
}

async function refusalOf(request: Promise<unknown>): Promise<number | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (error instanceof JetStreamApiError && error.code !== Codes.NoLeader) return error.code;
    throw error;
  }
}
