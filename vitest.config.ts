import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import base from './tsconfig.base.json' with { type: 'json' };

// Tests follow the same paths to the source as the compiler, so a file beside them and "hookbus/…" are one copy of it.
const alias = Object.entries(base.compilerOptions.paths).map(([entry, [source = '']]) => ({
  find: new RegExp(`^${entry}$`),
  replacement: fileURLToPath(new URL(source, import.meta.url)),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    globalSetup: 'test/support/global-setup.ts',
    // Most tests wait on other processes, so even two cores keep this many busy.
    maxWorkers: 3,
    // The tests of a file often run at once, so on a busy machine each takes as long as all of them.
    testTimeout: 90_000,
    // Each workspace's tests are a run of their own, which would compile all the source again.
    experimental: { fsModuleCache: true },
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 15_000, interval: 20 } },
    // No test may reach AWS, whatever the developer's shell holds.
    env: {
      AWS_ACCESS_KEY_ID: 'dummy',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: 'http://127.0.0.1:1',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
    projects: [
      { extends: true, test: { name: 'unit', include: ['{libs,services}/*/src/**/*.test.ts'] } },
      {
        extends: true,
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: ['test/system/**', 'test/real-model/**'],
        },
      },
      {
        extends: true,
        // The same tests again, on the other major version of the AI SDK that hookbus supports.
        resolve: { alias: [{ find: /^ai$/, replacement: 'ai-7' }] },
        test: {
          name: 'ai-7',
          include: ['test/ai-sdk/*.test.ts', 'test/behaviours/ai-sdk.test.ts'],
          exclude: ['**/workers.*'],
        },
      },
      {
        extends: true,
        test: {
          name: 'system',
          include: ['test/system/**/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 180_000,
          // Each file starts many processes of its own.
          maxWorkers: 1,
          sequence: { groupOrder: 1 },
        },
      },
      {
        extends: true,
        test: {
          name: 'real-model',
          include: ['test/real-model/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
