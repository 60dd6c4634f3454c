import { localHost } from './hosts/local-host.js';
import { runTable } from './run-table.js';

runTable(localHost);
