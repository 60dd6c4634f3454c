import type { Features } from 'hookbus/conformance';

export const EVERYTHING: Features = {
  streaming: true,
  resuming: true,
  aborting: true,
  toolSchemas: true,
  followUps: true,
  subAgents: true,
};
