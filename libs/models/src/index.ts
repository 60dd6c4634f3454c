/** `hookbus/models`: the models that an agent can call. */

export { BedrockModel, type BedrockModelOptions } from './bedrock/bedrock-model.js';
export * from './model.js';
export { modelFromSpec } from './model-from-spec.js';
export { OpenAICompatibleModel, type OpenAICompatibleModelOptions } from './openai/openai-compatible-model.js';
export {
  ScriptedModel,
  type ScriptedModelOptions,
  type ScriptedReply,
  type ScriptedToolUse,
  type ScriptedTurn,
} from './scripted-model.js';
