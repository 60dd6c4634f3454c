/**
 * A leader that is cut off from its cluster goes on answering from its own state for 10 to 20 s, while the others
 * elect a new one after 4 s and take writes. Its answer says when it last heard each peer, which gives it away.
 */

import { once } from 'node:events';
import type { PeerInfo, StreamInfo } from '@nats-io/jetstream';
import { millis } from '@nats-io/transport-node';
import { settleWithin } from 'hookbus/internal/async';
import type { Connection } from '../connection.js';

/** Longer than a heartbeat, which is 1 s, and shorter than the shortest time before an election. */
const LEASE_MS = 3000;
/** Longer than the longest time before an election. */
const MOVE_AFTER_MS = 10_000;
const MOVE_MS = 3000;

/** Why this answer may lack a write that has been acknowledged, if it may. */
export function whyStale({ cluster }: StreamInfo): string | undefined {
  if (!cluster) return undefined;
  // During an election a server that may be behind can answer.
  if (!cluster.leader) return 'the catalog has no leader';
  const peers = cluster.replicas ?? [];
  const heard = peers.filter((peer) => wasHeardWithin(LEASE_MS, peer));
  return heard.length + 1 > (peers.length + 1) / 2 ? undefined : "the catalog's leader is cut off from its cluster";
}

/**
 * For how much longer an earlier leader could believe in its quorum. Peers also vote for a rival just after they
 * have answered their leader, so a write under a new leader counts as done only once this time has passed.
 */
export function formerLeaseMs({ cluster, ts }: StreamInfo): number {
  if (!cluster?.replicas?.length) return 0;
  const ledMs = Date.parse(ts ?? '') - Date.parse(cluster.leader_since ?? '');
  if (Number.isNaN(ledMs)) return LEASE_MS;
  const allFollow = cluster.replicas.every((peer) => wasHeardWithin(ledMs + 1, peer));
  return allFollow ? 0 : Math.max(LEASE_MS - ledMs, 0);
}

/** `active` is 0 for a peer that has never been heard. */
function wasHeardWithin(ms: number, { active }: PeerInfo): boolean {
  return active > 0 && millis(active) < ms;
}

/** Moves a connection to another server when its own can't reach the catalog, as the others may well be fine. */
export class CutOffWatch {
  #failingSince: number | undefined;

  constructor(private readonly connection: Connection) {}

  /** `info` is missing if no answer came. It resolves after any move, so that the caller doesn't take that for an outage. */
  async saw(info: StreamInfo | undefined, askedAt: number): Promise<void> {
    const { connection } = this;
    const isFine = info && !whyStale(info);
    if (isFine || !connection.isClustered || !connection.connected || connection.closed) {
      this.#failingSince = undefined;
      return;
    }
    this.#failingSince ??= askedAt;
    const isOwnServerCutOff = info?.cluster?.leader === connection.server.server_name;
    if (!isOwnServerCutOff && performance.now() - this.#failingSince < MOVE_AFTER_MS) return;
    this.#failingSince = undefined;
    await settleWithin(MOVE_MS, this.#move());
  }

  async #move(): Promise<void> {
    const { connection } = this;
    const { server_id } = connection.server;
    // The client's first reconnection goes to the server that it started with.
    for (let tries = 0; tries < 2 && connection.server.server_id === server_id; tries++)
      await Promise.all([once(connection, 'reconnect'), connection.nats.reconnect()]);
  }
}
