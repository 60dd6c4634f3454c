/** `hookbus/internal/chain`: runs the hooks of one event in order. */

export type { Cancellation } from '../chain/cancellation.js';
export { Chain, type Instruments } from '../chain/chain.js';
export { type Fired, Step } from '../chain/firing.js';
export { lineUp } from '../chain/order.js';
