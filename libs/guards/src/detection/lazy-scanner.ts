import type { DetectionOptions } from './options.js';
import type { Scanner } from './scanner.js';

/** Only a program that scans a text loads the rules. */
export function lazyScanner(options: DetectionOptions): () => Promise<Scanner> {
  let scanner: Promise<Scanner> | undefined;
  return () => (scanner ??= import('./scanner.js').then(({ Scanner }) => new Scanner(options)));
}
