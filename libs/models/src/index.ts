/** `hookbus/models`: the models that an agent can call. */

export * from './model.js';
export {
  ScriptedModel,
  type ScriptedModelOptions,
  type ScriptedReply,
  type ScriptedToolUse,
  type ScriptedTurn,
} from './scripted-model.js';
