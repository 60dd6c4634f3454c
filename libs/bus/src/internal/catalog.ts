/** `hookbus/internal/bus/catalog`: which services, releases and orders are in force. */

export {
  bindingEntries,
  bindingEntry,
  Catalog,
  type CatalogContents,
  type CatalogEntry,
  isManifest,
} from '../catalog/catalog.js';
export { CatalogCopy } from '../catalog/catalog-copy.js';
export { hasLapsed, type Mode, orderFor, withOrder } from '../catalog/controls.js';
export { loosenings } from '../catalog/loosening.js';
export { findRelease, noReleases, whyStandingBy, withPromotion, withRemoval } from '../catalog/releases.js';
export { rollCall } from '../catalog/roll-call.js';
