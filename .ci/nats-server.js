// Prints the path of the current nats-server, or with "old" that of the distribution's package, and fetches it if need
// be. It builds the current one with Go, so that CI needs nothing but package registries. Build hookbus first.
import { isExecutable } from '../libs/local/dist/executable.js';
import { debianPackage } from '../libs/local/dist/nats/debian-package.js';
import { fetchServer } from '../libs/local/dist/nats/fetch-server.js';
import { goInstall } from '../libs/local/dist/nats/go-install.js';
import { cachedServerPath } from '../libs/local/dist/nats/server-cache.js';
import { CURRENT_VERSION } from '../libs/local/dist/nats/server-version.js';

const [folder, source] = process.argv[2] === 'old' ? ['debian', debianPackage] : [CURRENT_VERSION, goInstall];
const path = cachedServerPath(folder);
if (!isExecutable(path)) await fetchServer(path, [source]);
console.log(path);
