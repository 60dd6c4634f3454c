import { findNatsServer } from 'hookbus/testing';

/** Fetches nats-server before any test's clock starts, and once rather than in every test process. */
export default async function setup(): Promise<void> {
  await findNatsServer();
}
