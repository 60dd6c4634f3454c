import { SetupError } from 'hookbus';
import { afterEach, expect, test, vi } from 'vitest';
import { BedrockModel, modelFromSpec, OpenAICompatibleModel } from './index.js';

vi.mock('@aws-sdk/client-bedrock-runtime', () => expect.unreachable('the AWS SDK was loaded before a call'));
vi.mock('openai', () => expect.unreachable('openai was loaded before a call'));

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['bedrock', 'us.amazon.nova-pro-v1:0', BedrockModel],
  ['openai', 'qwen3:8b', OpenAICompatibleModel],
])('makes %s:%s without loading its SDK', (provider, modelId, type) => {
  vi.stubEnv('OPENAI_BASE_URL', 'http://127.0.0.1:1/v1');
  const model = modelFromSpec(`${provider}:${modelId}`);
  expect(model).toBeInstanceOf(type);
  expect(model.modelId).toBe(modelId);
});

test.each(['', 'bedrock', 'bedrock:', 'openai: ', 'qwen3:8b'])('refuses "%s"', (spec) => {
  expect(() => modelFromSpec(spec)).toThrow(SetupError);
  expect(() => modelFromSpec(spec)).toThrow('Write bedrock:MODEL_ID or openai:NAME');
});

test.each([
  ['openai:m?maxTokens=many', 'maxTokens'],
  ['openai:m?seed', 'Write NAME=VALUE'],
  ['openai:m?apiKey=dummy', 'in the environment'],
  ['openai:m?messages=[]', 'comes from the agent'],
  ['bedrock:m?guardrailConfg.trace=enabled', 'is unknown. Use one of'],
])('refuses the parameter in "%s"', (spec, words) => {
  vi.stubEnv('OPENAI_BASE_URL', 'http://127.0.0.1:1/v1');
  expect(() => modelFromSpec(spec)).toThrow(SetupError);
  expect(() => modelFromSpec(spec)).toThrow(words);
});

test.each([
  ['baseUrl=http://127.0.0.1:1/v1', 'Write baseURL'],
  ['base_url=http://127.0.0.1:1/v1', 'Write baseURL'],
  ['api_base=http://127.0.0.1:1/v1', 'Write baseURL'],
  ['maxtokens=5', 'Write maxTokens'],
  ['stream=false', 'set by hookbus itself'],
])('the parameter %s is refused, as it would silently do nothing', (parameter, advice) => {
  expect(() => modelFromSpec(`openai:m?${parameter}`)).toThrow(advice);
});
