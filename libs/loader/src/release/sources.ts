/** `hookbus/internal/loader/imports`: which files a worker's file is made of, without loading it. */

import { isPython, pythonSourcesOf } from '../python/interpreter.js';
import { type Imports, importsOf } from './imports.js';

export function sourcesOf(file: string, python?: string): Pick<Imports, 'files' | 'isComplete'> {
  return isPython(file) ? { files: pythonSourcesOf(file, python), isComplete: true } : importsOf([file]);
}
