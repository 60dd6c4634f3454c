import { expect, test } from 'vitest';
import { readUrls } from './connect-options.js';

test('credentials and TLS move from the URLs into options', () => {
  expect(readUrls('tls://ann:p%40ss@one:4222, two:4223')).toEqual({
    servers: ['one:4222', 'two:4223'],
    user: 'ann',
    pass: 'p@ss',
    tls: {},
  });
  expect(readUrls(['nats://t0ken@one'])).toEqual({ servers: ['one'], token: 't0ken' });
});

test.for(['nats://hunter2/x@host', 'nats://ann:1234#hunter2@host', 'nats://ann:hunter2', ''])(
  'the URL "%s" is refused without being quoted',
  (url) => {
    expect(() => readUrls(url)).toThrow(/^A NATS URL is not valid(?!.*hunter2)/);
  },
);
