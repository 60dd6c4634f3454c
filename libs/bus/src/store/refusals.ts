import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';

/** The codes of JetStream's errors, with those that its client has no name for. */
export const Codes = {
  ...JetStreamApiCodes,
  AccountFull: 10002,
  NoSuitablePeers: 10005,
  NoLeader: 10008,
  ServerFull: 10023,
  SequenceNotFound: 10043,
  CannotReserve: 10047,
  InvalidConfig: 10052,
  DeleteFailed: 10057,
  NameInUse: 10058,
  SubjectsOverlap: 10065,
  NotClustered: 10074,
  StreamFull: 10077,
  MaxBytesRequired: 10113,
  MaxStreamBytesExceeded: 10122,
  ConsumerExists: 10148,
  /** A cluster's answer while another write to the subject is still on its way. */
  RivalInFlight: 10164,
} as const;

/** A write that hookbus itself refused, to keep a stream within its room. */
export class NoHeadroom extends Error {}

export function hasApiCode(error: unknown, ...codes: number[]): error is JetStreamApiError {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}

/** Someone else wrote to the subject first, or is doing so now. */
export function isConflict(error: unknown): boolean {
  return hasApiCode(error, Codes.StreamWrongLastSequence, Codes.RivalInFlight);
}

/** A stream, an account or the server is at its limit. */
export function isStoreFull(error: unknown): boolean {
  return error instanceof NoHeadroom || hasApiCode(error, Codes.AccountFull, Codes.ServerFull, Codes.StreamFull);
}
