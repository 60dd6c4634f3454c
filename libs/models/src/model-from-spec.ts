import { SetupError } from 'hookbus';
import { BedrockModel } from './bedrock/bedrock-model.js';
import type { Model } from './model.js';
import { OpenAICompatibleModel } from './openai/openai-compatible-model.js';

/** The model that `bedrock:MODEL_ID` or `openai:NAME` names. The rest of its set-up comes from the environment. */
export function modelFromSpec(spec: string): Model {
  const [, provider, modelId = ''] = /^(\w+):(\S.*)$/.exec(spec) ?? [];
  if (provider === 'bedrock') return new BedrockModel({ modelId });
  if (provider === 'openai') return new OpenAICompatibleModel({ modelId });
  throw new SetupError(`${JSON.stringify(spec)} does not name a model. Write bedrock:MODEL_ID or openai:NAME.`);
}
