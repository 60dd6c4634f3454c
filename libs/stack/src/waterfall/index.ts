/** `hookbus/internal/waterfall`: gathers the spans of a local stack, and draws them. */

export { drawWaterfall, mainChanges } from './draw-waterfall.js';
export { gatherSpans } from './gather-spans.js';
export { printWaterfalls } from './live-waterfalls.js';
