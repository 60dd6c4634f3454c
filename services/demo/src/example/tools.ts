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
    description: 'Refunds an amount to the customer, and sends a receipt if it is given an address.',
    inputSchema: z.object({ dollars: z.number().positive(), receiptTo: z.email().optional() }),
    run: ({ dollars, receiptTo }) => `Refunded $${dollars}${receiptTo ? `, receipt sent to ${receiptTo}` : ''}`,
  }),
  tool({
    name: 'delete_account',
    description: "Deletes the customer's account.",
    inputSchema: z.object({}),
    run: () => 'Deleted the account',
  }),
];
