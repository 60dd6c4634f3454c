/** `hookbus/internal/setup`: checks of the names and options that users give. */

export { durationSchema, retentionSchema } from '../duration.js';
export { checkName, checkSetup, nameSchema } from '../setup.js';
