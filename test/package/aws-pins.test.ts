import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { AWS_PACKAGE, lockedAwsPackages } from '../support/aws-packages.js';
import { ROOT } from '../support/processes.js';

// The lockfile doesn't reach those who install hookbus. AWS's packages ask for each other by open ranges, and a new
// release of them may be only partly published, or need a newer Node. CONTRIBUTING.md says how to update the pins.
test('package.json pins every AWS package of the lockfile, at its exact version, and no other', () => {
  const pinned = Object.entries(manifest.dependencies)
    .map(([name, range]) => `${name}@${range}`)
    .filter((name) => AWS_PACKAGE.test(name));

  expect(pinned).toContainEqual(expect.stringContaining('@aws-sdk/client-bedrock-runtime@'));
  expect(pinned.sort()).toEqual(lockedAwsPackages(ROOT));
});
