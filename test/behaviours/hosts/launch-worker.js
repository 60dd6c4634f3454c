// Node 20 can't load TypeScript by itself.
import { createJiti } from 'jiti';

await createJiti(import.meta.url).import('./worker-process.js');
