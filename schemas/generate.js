// Makes the JSON Schemas of what "hookbus bridge" posts and accepts, from the event table.
// After a change to the table: npx tsc -b && node schemas/generate.js && npx biome format --write schemas
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ALL_EVENTS } from 'hookbus';
import { evidenceSchema, FAILURE_CODES } from 'hookbus/internal/contract';
import {
  HOOK_EVENTS,
  interruptRequestSchema,
  messageSchema,
  toolResultSchema,
  toolSpecSchema,
} from 'hookbus/internal/events';
import { anyObject } from 'hookbus/internal/values';
import { z } from 'zod';

const BYTES = {
  type: 'object',
  properties: { $bytes: { type: 'string', contentEncoding: 'base64' } },
  required: ['$bytes'],
  additionalProperties: false,
};

const decision = z.looseObject({
  service: z.string(),
  name: z.string(),
  version: z.string().optional(),
  kind: z.string(),
  shadow: z.boolean(),
  outcome: z.string(),
  reason: z.string().optional(),
  code: z.enum(FAILURE_CODES).optional(),
  changed: z.array(z.string()),
  durationMs: z.number(),
  replica: z.string().optional(),
  evidence: evidenceSchema.optional(),
});

const names = z.registry();
names.add(messageSchema, { id: 'Message' });
names.add(toolResultSchema, { id: 'ToolResult' });
names.add(toolSpecSchema, { id: 'ToolSpec' });

function identityOf(name) {
  return {
    type: z.literal(name),
    id: z.string(),
    stepId: z.string(),
    shadow: z.boolean(),
    context: z.object({
      agent: z.string(),
      sessionId: z.string(),
      invocationId: z.string(),
      attributes: anyObject,
      identity: z.string().optional(),
      callerUnknown: z.literal(true).optional(),
      ancestors: z
        .array(z.object({ agent: z.string(), sessionId: z.string(), invocationId: z.string(), toolUseId: z.string() }))
        .optional(),
    }),
  };
}

/** It allows further fields, so that an endpoint that validates outlives an upgrade of hookbus. */
function eventSchema({ name, reads, writes, approves }) {
  const fields = { ...reads, ...writes };
  return z.looseObject({
    ...identityOf(name),
    ...fields,
    history: fields.history.optional(),
    conversationState: fields.conversationState.optional(),
    ...(approves && { answers: anyObject.optional(), answeredBy: z.record(z.string(), anyObject).optional() }),
  });
}

function observationSchema({ name, reads, writes }) {
  return z.looseObject({
    ...identityOf(name),
    ...z
      .object({ ...reads, ...writes })
      .omit({ conversationState: true })
      .partial().shape,
    timestamp: z.number(),
    sequence: z.int(),
    decisions: z.array(decision),
    contentWithheld: z.boolean(),
    traceId: z.string().optional(),
    ...(name === 'AfterInvocation' && { trail: anyObject.optional() }),
  });
}

function replySchema({ writes, approves }) {
  const nullIfRemovable = (schema) => (schema.safeParse(undefined).success ? schema.nullable() : schema);
  const fields = Object.fromEntries(Object.entries(writes).map(([field, schema]) => [field, nullIfRemovable(schema)]));
  const interrupt = interruptRequestSchema.nullable();
  const evidence = evidenceSchema.nullable();
  return z.strictObject({ ...fields, ...(writes.cancel && { evidence }), ...(approves && { interrupt }) }).partial();
}

/** Says in JSON Schema what the table says in code. */
function override({ zodSchema, jsonSchema }) {
  const { type, checks } = zodSchema.def;
  if (zodSchema === anyObject) jsonSchema.type = 'object';
  else if (type === 'custom') Object.assign(jsonSchema, BYTES);
  else if (type === 'object' && checks?.length) Object.assign(jsonSchema, { minProperties: 1, maxProperties: 1 });
}

/** By file name. */
export function jsonSchemas() {
  return Object.fromEntries(
    HOOK_EVENTS.flatMap((type) =>
      Object.entries(kindsOf(type)).map(([kind, { schemaOf, role }]) => {
        const schema = z.toJSONSchema(schemaOf(type), { unrepresentable: 'any', metadata: names, override });
        return [`${type.name}.${kind}.json`, { title: `${type.name}, ${role}`, ...schema }];
      }),
    ),
  );
}

function kindsOf(type) {
  const guardSends = ['cancel', 'evidence', ...(type.phase === 'stream' ? ['hold'] : ['interrupt'])].join(' or ');
  return {
    event: { schemaOf: eventSchema, role: 'as a callback or a guard gets it' },
    ...(ALL_EVENTS.includes(type) && { observation: { schemaOf: observationSchema, role: 'as an observer gets it' } }),
    reply: { schemaOf: replySchema, role: `as a callback changes it. A guard sends only ${guardSends}` },
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [file, schema] of Object.entries(jsonSchemas())) {
    writeFileSync(new URL(file, import.meta.url), `${JSON.stringify(schema)}\n`);
  }
}
