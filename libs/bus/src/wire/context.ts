import type { InvocationContext } from 'hookbus';
import { anyObject } from 'hookbus/internal/values';
import { z } from 'zod';

export const contextSchema: z.ZodType<InvocationContext> = z.object({
  agent: z.string(),
  sessionId: z.string(),
  invocationId: z.string(),
  attributes: anyObject,
  identity: z.string().optional(),
});
