/** `hookbus/internal/chain`: the order of hooks, what a chain reports, and events that are fired outside an invocation. */

export type { Instruments, SharedState } from '../chain/chain.js';
export type { Fired, RecordedVerdict, RecordedVerdicts } from '../chain/firing.js';
export { lineUp } from '../chain/order.js';
export {
  fireSingleEvent,
  runTextStream,
  type SingleEvent,
  type SingleEventRun,
  type TextStreamRun,
} from '../engine/single-event.js';
export { textBlocksOf, withTextBlocks } from '../engine/text-blocks.js';
