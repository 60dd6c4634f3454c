/** `hookbus/internal/values`: copying, checking, measuring and encoding the plain data in events. */

export { type Attachments, decodeJson, encodeJson } from '../data/json-text.js';
export { isOverflow } from '../data/overflow.js';
export { fromPlainJson, toPlainJson } from '../data/plain-json.js';
export { isSame, reconcile } from '../data/reconcile.js';
export { anyObject, assertFits, assertFitsOnce, hasFitted, MAX_NESTING, validatedCopy } from '../data/schema.js';
export { estimateTokens, MAX_EVENT_BYTES, sizeOf } from '../data/size.js';
export { isPlainJson } from '../data/tags.js';
export { checkDepth, copy, type Fields, InvalidValue, isPlainObject, put } from '../data/value.js';
export {
  countJsonValues,
  countValues,
  limitFields,
  MAX_BUS_VALUES,
  MAX_STORED_VALUES,
  MAX_VALUES,
  TooManyValues,
} from '../data/value-count.js';
