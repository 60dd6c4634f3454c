/** `hookbus/internal/bus/wire`: the subjects and messages of the protocol. */

export { digestOf, primeDigest } from '../wire/digests.js';
export { decodeReply, encodeRequest, tryDecode } from '../wire/envelopes.js';
export { Inbox } from '../wire/inbox.js';
export { candidateOf, isPositional, readManifest, type ServiceManifest, serviceAt } from '../wire/manifest.js';
export { fromRuns, toRuns } from '../wire/runs.js';
export { isToken, Subjects, unguessableToken } from '../wire/subjects.js';
export { type Detail, type LiveDecision, tailSubjects } from '../wire/tail.js';
