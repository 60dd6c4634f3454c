import { type Fields, isPlainObject } from 'hookbus/internal/values';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';

/** Their values are data, which may look like a schema. */
const DATA_KEYWORDS = ['const', 'default', 'enum', 'examples'];
/** Their keys are names, which may look like keywords. */
const NAMING_KEYWORDS = ['$defs', 'definitions', 'dependencies', 'dependentSchemas', 'patternProperties', 'properties'];
const EXCLUSIVE_BOUNDS = Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' });

/** The schema in the nearest dialect that we check. Servers write all of them, and seldom say which. */
export function checkable({ $schema, ...schema }: Fields): Fields {
  let isDraft7 = /draft-0\d/.test(String($schema));

  function convert(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(convert);
    if (!isPlainObject(value)) return value;
    isDraft7 ||= Array.isArray(value.items);
    return mapValues(withKnownKeywords(value), (inner, keyword) => {
      if (DATA_KEYWORDS.includes(keyword)) return inner;
      return NAMING_KEYWORDS.includes(keyword) && isPlainObject(inner) ? mapValues(inner, convert) : convert(inner);
    });
  }

  const converted = convert(schema) as Fields;
  return isDraft7 ? { $schema: DRAFT_7, ...converted } : converted;
}

function withKnownKeywords(given: Fields): Fields {
  const schema = { ...given };
  // Only the server's language can read it.
  if (typeof schema.pattern === 'string' && !isRegExp(schema.pattern)) delete schema.pattern;
  // OpenAPI's keyword, which we can check only beside a type.
  if (schema.type === undefined) delete schema.nullable;
  // The rest is of drafts 3 and 4.
  delete schema.id;
  if (typeof schema.required === 'boolean') delete schema.required;
  for (const [exclusive, bound] of EXCLUSIVE_BOUNDS) {
    if (schema[exclusive] === true && bound in schema) schema[exclusive] = schema[bound];
    else if (typeof schema[exclusive] === 'boolean') delete schema[exclusive];
  }
  return schema;
}

function mapValues(fields: Fields, map: (value: unknown, key: string) => unknown): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, map(value, key)]));
}

function isRegExp(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}
