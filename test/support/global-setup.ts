import { findNatsServer } from 'hookbus/internal/local/nats';
import type { TestProject } from 'vitest/node';
import { compareVersions, versionOf } from '../../libs/local/src/nats/server-version.js';

/** Clusters and confinement need this release or a later one. */
const OLDEST_FOR_ALL_TESTS = '2.12.0';

/** Fetches nats-server before any test's clock starts, and has every test and child process use that one. */
export default async function setup(project: TestProject): Promise<void> {
  const binary = await findNatsServer();
  // This runs once for each project, and one notice is enough.
  const isFirst = process.env.HOOKBUS_TEST_SET_UP === undefined;
  Object.assign(process.env, { HOOKBUS_NATS_SERVER: binary, HOOKBUS_TEST_SET_UP: 'true' });

  const version = await versionOf(binary);
  if (!version) throw new Error(`${binary} does not answer --version as nats-server does.`);
  if (compareVersions(version, OLDEST_FOR_ALL_TESTS) >= 0) return;

  const reason = `clusters and confinement need nats-server ${OLDEST_FOR_ALL_TESTS} or later, and ${binary} is ${version}`;
  if (process.env.HOOKBUS_TEST_SKIP_NOTHING) throw new Error(`HOOKBUS_TEST_SKIP_NOTHING is set, but ${reason}.`);
  if (isFirst) console.warn(`Some tests will be skipped: ${reason}.`);
  project.provide('oldNatsReason', reason);
}
