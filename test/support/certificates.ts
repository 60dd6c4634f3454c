import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

// Elliptic-curve keys take milliseconds to make.
const NEW_CERTIFICATE = 'req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2';

/** A throwaway authority and what it signed, as paths of PEM files. A client's name is its common name. */
export function makeCertificates() {
  const directory = mkdtempSync(join(tmpdir(), 'hookbus-certificates-'));
  let count = 0;

  function make(name: string, extensions: string[], signer: string[] = []) {
    const stem = join(directory, String(count++));
    const files = { cert: `${stem}.crt`, key: `${stem}.key` };
    const args = [...NEW_CERTIFICATE.split(' '), '-subj', `/CN=${name}`, '-out', files.cert, '-keyout', files.key];
    const added = extensions.flatMap((extension) => ['-addext', extension]);
    execFileSync('openssl', [...args, ...added, ...signer], { stdio: 'pipe' });
    return files;
  }

  const authority = make('hookbus test authority', ['basicConstraints=critical,CA:TRUE', 'keyUsage=keyCertSign']);
  const issue = (name: string, ...extensions: string[]) =>
    make(name, ['basicConstraints=CA:FALSE', ...extensions], ['-CA', authority.cert, '-CAkey', authority.key]);

  return {
    ca: authority.cert,
    server: issue('localhost', 'subjectAltName=DNS:localhost,IP:127.0.0.1'),
    client: (name: string) => issue(name, 'extendedKeyUsage=clientAuth'),
    remove: () => rmSync(directory, { recursive: true, force: true }),
  };
}
