/** `hookbus/internal/loader/python`: hooks that run in a Python process. */

export { inPython, snakeCase } from './names.js';
export { type DescribedProvider, providerFrom } from './provider.js';
export { PythonFile } from './python-file.js';
export { PythonLink } from './python-link.js';
