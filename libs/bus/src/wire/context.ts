import type { InvocationContext } from 'hookbus';
import { anyObject } from 'hookbus/internal/values';
import { z } from 'zod';

export const contextSchema: z.ZodType<InvocationContext> = z.object({
  agent: z.string(),
  sessionId: z.string(),
  invocationId: z.string(),
  attributes: anyObject,
  identity: z.string().optional(),
  ancestors: z
    .array(z.object({ agent: z.string(), sessionId: z.string(), invocationId: z.string(), toolUseId: z.string() }))
    .optional(),
});
