import { prose } from './prose.js';

const STATUSES = ['open', 'paid', 'shipped', 'refunded'];

/** A query's result of about this many bytes of JSON. Each row has one address, and no value but the status repeats. */
export function queryResult(seed: number, bytes: number) {
  return Array.from({ length: Math.round(bytes / 250) }, (_, index) => {
    const id = seed * 100_000 + index;
    return {
      id,
      email: `customer${id}@example.com`,
      status: STATUSES[index % STATUSES.length],
      total: ((id * 7919) % 100_000) / 100,
      createdAt: new Date(1.7e12 + id * 1000).toISOString(),
      note: prose(id, 100),
    };
  });
}
