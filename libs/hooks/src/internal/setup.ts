/** `hookbus/internal/setup`: checks of the names and options that users give. */

export { checkName, checkSetup, nameSchema } from '../setup.js';
