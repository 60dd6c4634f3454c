import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { SetupError } from 'hookbus';
import { PACKAGE_ROOT } from 'hookbus/internal/manifest';

const FOLDER = join(PACKAGE_ROOT, 'services/console/dist/page');

const SHELL = { file: 'index.html', type: 'text/html' };
const ASSETS = new Map([
  ['/console.js', { file: 'console.js', type: 'text/javascript' }],
  ['/console.css', { file: 'console.css', type: 'text/css' }],
  ['/icon.svg', { file: 'icon.svg', type: 'image/svg+xml' }],
]);

/** Nothing inline, nothing from another host, no text turned into markup, and no frame around it. */
const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
};

/** Shared by all responses, or every reader that stalls would hold a copy, and needs no login to do so. */
const contents = new Map<string, Buffer>();

/** Every path but an asset's gets the same empty page, which holds no data and finds its screen by the address. */
export function sendPage(path: string, response: ServerResponse): void {
  const { file, type } = ASSETS.get(path) ?? SHELL;
  const body = contents.get(file) ?? read(file);
  contents.set(file, body);
  response.writeHead(200, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
}

function read(file: string): Buffer {
  try {
    return readFileSync(join(FOLDER, file));
  } catch (cause) {
    throw new SetupError('The console\'s page is not built. Run "npm run build" in hookbus\'s folder.', { cause });
  }
}
