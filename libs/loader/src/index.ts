/** `hookbus/internal/loader`: loads a user's files, and tells which release they make. */

export { explainLoadError } from './load-error.js';
export { loadDefaultExport } from './load-module.js';
export { type LoadedBuild, loadBuilds, loadProviders } from './load-providers.js';
