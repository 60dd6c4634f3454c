/** `hookbus/internal/async`: waiting that ends with an abort or a time limit, and lists of those who wait. */

export { settleWithin } from '../settle-within.js';
export { remove } from '../short-list.js';
export { untilAborted } from '../until-aborted.js';
