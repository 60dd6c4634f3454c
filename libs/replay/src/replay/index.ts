/** `hookbus/internal/replay`: runs new hooks over a recording, and reports what would differ. */

export { replayRecording } from './replay-recording.js';
export { type Group, Report } from './report.js';
export type { Timing } from './timings.js';
