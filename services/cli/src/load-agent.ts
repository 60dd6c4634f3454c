import { explainLoadError, loadDefaultExport } from 'hookbus/internal/loader';
import { modelFromSpec } from 'hookbus/models';
import { type AgentDefinition, type AgentOverrides, openDefinition } from 'hookbus/server';

/** The agent that a file exports, with another model if one is named. */
export async function loadAgent(file: string, modelSpec: string | undefined, overrides?: AgentOverrides) {
  const model = modelSpec ? modelFromSpec(modelSpec) : undefined;
  const definition = (await loadDefaultExport(file)) as AgentDefinition;
  return openDefinition(definition, { ...overrides, model }).catch((cause: unknown) => {
    if (!(cause instanceof Error && cause.name === 'SetupError'))
      throw new Error(explainLoadError(file, cause), { cause });
    throw new Error(`Can't serve the default export of ${file}. ${cause.message}`, { cause });
  });
}
