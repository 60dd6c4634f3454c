import { readFileSync, writeFileSync } from 'node:fs';
import { encodeAccount, encodeOperator, encodeUser, fmtCreds } from '@nats-io/jwt';
import { nkeys } from '@nats-io/transport-node';
import { makeCertificates } from '../../support/certificates.js';

/** A server's `tls` block that insists on client certificates, and the settings of a client that has one. */
export function mutualTls(site) {
  const { ca, server, client } = site.until(makeCertificates(), (made) => made.remove());
  const { cert, key } = client('hookbus');
  return {
    config: `tls: ${JSON.stringify({ cert_file: server.cert, key_file: server.key, ca_file: ca, verify: true, timeout: 10 })}`,
    env: { NATS_CA: ca, NATS_CERT: cert, NATS_KEY: key },
    options: { ca: readFileSync(ca, 'utf8'), cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') },
  };
}

/** The configuration of a server in operator mode. It writes the credentials of its one user to `file`. */
export async function operatorMode(file: string) {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const user = nkeys.createUser();
  const limits = { subs: -1, conn: -1, data: -1, payload: -1, wildcards: true };
  const storage = { disk_storage: -1, mem_storage: -1, streams: -1, consumer: -1 };
  const signer = { signer: operator };
  writeFileSync(file, fmtCreds(await encodeUser('user', user, account), user));
  return `
    operator: "${await encodeOperator('operator', operator)}"
    system_account: "${system.getPublicKey()}"
    resolver: MEMORY
    resolver_preload: {
      "${system.getPublicKey()}": "${await encodeAccount('system', system, {}, signer)}"
      "${account.getPublicKey()}": "${await encodeAccount('bus', account, { limits: { ...limits, ...storage } }, signer)}"
    }`;
}
