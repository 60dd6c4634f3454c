import { tool } from 'hookbus/agent';
import { z } from 'zod';

/** None of them checks anything: that is left to the hooks. They only pretend to touch an account. */
export const tools = [
  tool({
    name: 'divide',
    description: 'Divides a by b.',
    inputSchema: z.object({ a: z.number(), b: z.number() }),
    run: ({ a, b }) => String(a / b),
  }),
  tool({
    name: 'refund',
    description: 'Refunds an amount to the customer.',
    inputSchema: z.object({ dollars: z.number().positive() }),
    run: ({ dollars }) => `Refunded $${dollars}`,
  }),
  tool({
    name: 'delete_account',
    description: "Deletes the customer's account.",
    inputSchema: z.object({}),
    run: () => 'Deleted the account',
  }),
];
