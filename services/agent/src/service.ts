import type { Access, Calls } from 'hookbus/internal/serving';
import type { Api } from './methods/api.js';

/** All that gRPC and HTTP share. Each of them adds only its own encoding and its port. */
export interface Service {
  readonly api: Api;
  readonly calls: Calls;
  readonly access: Access;
  readonly isReady: () => boolean;
}
