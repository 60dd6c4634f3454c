import type { Link } from './links.js';

/** The part of JetStream's API that a team may use, on its own streams. */

export const SYSTEM_ACCOUNT = '$SYS';

const MANAGEMENT = [
  'INFO',
  ...['CREATE.*', 'UPDATE.*', 'INFO.*', 'DELETE.*', 'PURGE.*', 'MSG.>', 'NAMES', 'LIST'].map(
    (rest) => `STREAM.${rest}`,
  ),
  ...['CREATE.>', 'DURABLE.>', 'INFO.>', 'DELETE.>', 'NAMES.*', 'LIST.*'].map((rest) => `CONSUMER.${rest}`),
].map((rest) => `$JS.API.${rest}`);

export const TEAM_API = [...MANAGEMENT, '$JS.API.CONSUMER.MSG.NEXT.>', '$JS.API.DIRECT.>', '$JS.ACK.>', '$JS.FC.>'];

const NOWHERE = 'hookbus-nowhere.>';

export const SYSTEM_EXPORTS = [{ service: '$JS.API.>' }, { service: NOWHERE }];

/**
 * Before 2.10.27 and 2.11.1, any account can purge any other through `$JS.API`. A permission doesn't stop that, as the
 * server will send a reply there for whoever asks. It imports all of `$JS.API` into each account that doesn't
 * already, so this imports it from a subject that nothing hears, and then the harmless parts one by one.
 */
export const TEAM_API_LINKS: readonly Link[] = [
  { kind: 'service', subject: NOWHERE, to: '$JS.API.>' },
  ...MANAGEMENT.map((subject): Link => ({ kind: 'service', subject })),
];
