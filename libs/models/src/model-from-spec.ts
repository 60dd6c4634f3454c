import { SetupError } from 'hookbus';
import { type Fields, isPlainObject, put } from 'hookbus/internal/values';
import { BedrockModel } from './bedrock/bedrock-model.js';
import type { Model } from './model.js';
import { OpenAICompatibleModel } from './openai/openai-compatible-model.js';

const COMMON_OPTIONS = ['maxTokens', 'temperature', 'contextWindow', 'idleTimeoutMs'];
const OPTIONS = { bedrock: [...COMMON_OPTIONS, 'region', 'cache'], openai: [...COMMON_OPTIONS, 'baseURL'] };

const OWN_FIELDS = ['model', 'stream'];
/** What other libraries call the base URL. */
const URL_NAMES = ['url', 'apibase', 'endpoint', 'host'];

/** The AWS client drops a field that it doesn't know, so a misspelt `guardrailConfig` would go unnoticed. */
const BEDROCK_FIELDS = [
  'additionalModelRequestFields',
  'additionalModelResponseFieldPaths',
  'guardrailConfig',
  'inferenceConfig',
  'outputConfig',
  'performanceConfig',
  'promptVariables',
  'requestMetadata',
  'serviceTier',
];

/**
 * The model that `bedrock:MODEL_ID` or `openai:NAME` names. Options and fields of the request may follow, as in
 * `openai:NAME?maxTokens=500&reasoning_effort=low`. The rest of its set-up comes from the environment.
 */
export function modelFromSpec(spec: string): Model {
  const [, provider, modelId = '', query = ''] = /^(\w+):([^\s?][^?]*)(?:\?(.*))?$/s.exec(spec) ?? [];
  if (provider !== 'bedrock' && provider !== 'openai') {
    throw new SetupError(`${JSON.stringify(spec)} does not name a model. Write bedrock:MODEL_ID or openai:NAME.`);
  }
  const options: Fields = {};
  const params: Fields = {};
  for (const [name, value] of new URLSearchParams(query)) {
    const path = name.split('.');
    const isOption = OPTIONS[provider].includes(name);
    const problem = problemWith(path, value) ?? (isOption ? undefined : problemWithField(path, provider));
    if (problem) throw new SetupError(`The parameter ${JSON.stringify(name)} of model ${modelId} ${problem}.`);
    setAt(isOption ? options : params, path, readValue(name, value));
  }
  const settings = { ...options, modelId, params };
  return provider === 'bedrock' ? new BedrockModel(settings) : new OpenAICompatibleModel(settings);
}

function problemWith(path: readonly string[], value: string): string | undefined {
  if (/^api[_-]?key$/i.test(path[0] ?? '')) return 'would show in lists of processes. Set the key in the environment';
  return path.includes('') || value === '' ? 'is incomplete. Write NAME=VALUE' : undefined;
}

function problemWithField([field = '']: readonly string[], provider: keyof typeof OPTIONS): string | undefined {
  if (provider === 'bedrock') {
    const known = [...OPTIONS.bedrock, ...BEDROCK_FIELDS];
    return BEDROCK_FIELDS.includes(field) ? undefined : `is unknown. Use one of ${known.join(', ')}`;
  }
  if (field === 'max_tokens') return undefined;
  if (OWN_FIELDS.includes(field)) return 'is set by hookbus itself. Leave it out';
  // A server may have any field. But a misspelt baseURL would send the conversation to the default server.
  const letters = field.toLowerCase().replace(/[_-]/g, '');
  const meant = URL_NAMES.includes(letters) ? 'baseURL' : OPTIONS.openai.find((name) => name.toLowerCase() === letters);
  return meant && `is not an option. Write ${meant}`;
}

/** JSON if it reads as JSON, or else text. A guardrail's version is text that looks like a number. */
function readValue(name: string, text: string): unknown {
  if (name === 'guardrailConfig.guardrailVersion' && /^\d+$/.test(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function setAt(fields: Fields, [key = '', ...rest]: readonly string[], value: unknown): void {
  if (rest.length === 0) return put(fields, key, value);
  const inner = Object.hasOwn(fields, key) && isPlainObject(fields[key]) ? fields[key] : {};
  setAt(inner, rest, value);
  put(fields, key, inner);
}
