import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';

/** Not fetch, which sets Host and the Sec-Fetch headers itself. `ca` is the path of the authority to trust. */
export function send(url, { method = 'POST', headers = {}, body = '{}', ca, ...more }: any = {}): Promise<any> {
  const { request } = url.startsWith('https:') ? https : http;
  const options = { ...more, method, ca: ca && readFileSync(ca) };
  return new Promise((resolve, reject) => {
    request(url, { ...options, headers: { 'content-type': 'application/json', ...headers } }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      const isJson = response.headers['content-type'] === 'application/json';
      resolve({ status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(text) : text });
    })
      .on('error', reject)
      .end(method === 'POST' ? body : undefined);
  });
}
