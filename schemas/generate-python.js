// Makes the Python library's events and types, from the event table.
// After a change to the table: npx tsc -b && node schemas/generate-python.js
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ALL_EVENTS } from 'hookbus';
import { optionsSchema } from 'hookbus/internal/contract';
import { HOOK_EVENTS, TOOL_USE_ALIASES } from 'hookbus/internal/events';
import { snakeCase } from 'hookbus/internal/loader/python';
import { z } from 'zod';
import { jsonSchemas } from './generate.js';

export const PYTHON_EVENTS = new URL('../libs/python/hookbus/events.py', import.meta.url);

/** The base class has these. */
const INHERITED = ['type', 'id', 'stepId', 'shadow', 'context'];
/** Hooks reach these through `interrupt()` and `answered_by()`. */
const NOT_FIELDS = ['answers', 'answeredBy'];
const SCALARS = { string: 'str', integer: 'int', number: 'float', boolean: 'bool', null: 'None' };

/** A dict's type is named after the first field that has it, unless that is here. */
const TYPE_NAMES = {
  MessageContent: 'ContentBlock',
  ToolResultContent: 'ToolResultBlock',
  Image: 'Media',
  Error: 'ErrorInfo',
  Result: 'InvocationResult',
  Decisions: 'Decision',
  Interrupts: 'Interrupt',
};

/** Writes JSON Schemas as annotations, and gathers the TypedDicts that they name. */
class Types {
  /** By name. */
  classes = new Map();
  #names = new Map();

  of(schema, definitions, field, owner = '') {
    const inner = (part) => this.of(part, definitions, field, owner);
    if (schema.$ref) {
      const name = schema.$ref.split('/').at(-1);
      // One without a name of its own refers to itself, and is for the agent alone to read.
      return name.startsWith('__') ? 'dict[str, Any]' : this.of(definitions[name], definitions, name);
    }
    if (schema.anyOf) return schema.anyOf.map(inner).join(' | ');
    if (Array.isArray(schema.type)) return schema.type.map((type) => inner({ type })).join(' | ');
    if (schema.enum) return `Literal[${schema.enum.map((value) => JSON.stringify(value)).join(', ')}]`;
    if (schema.type === 'array') return `list[${inner(schema.items)}]`;
    if (schema.type !== 'object') return SCALARS[schema.type] ?? 'Any';
    if (schema.properties?.$bytes) return 'bytes';
    return schema.properties ? this.#dict(schema, definitions, field, owner) : 'dict[str, Any]';
  }

  #dict({ properties, required = [] }, definitions, field, owner) {
    const shape = JSON.stringify([properties, required]);
    if (this.#names.has(shape)) return this.#names.get(shape);
    const plain = field[0].toUpperCase() + field.slice(1);
    const name = TYPE_NAMES[owner + plain] ?? TYPE_NAMES[plain] ?? plain;
    if (this.classes.has(name))
      throw new Error(`Two types would be named ${name}. Add ${owner + plain} to TYPE_NAMES.`);
    this.#names.set(shape, name);
    this.classes.set(name, '');
    const keys = Object.entries(properties).map(([key, schema]) => {
      const type = this.of(schema, definitions, key, name);
      return `    ${key}: ${required.includes(key) ? type : `NotRequired[${type}]`}`;
    });
    this.classes.set(name, `class ${name}(TypedDict):\n${keys.join('\n')}`);
    return name;
  }
}

function eventClass({ name, reads, writes }, schemas, types) {
  const event = schemas[`${name}.event.json`];
  const observation = schemas[`${name}.observation.json`];
  const fields = { ...reads, ...writes };
  const line = (field, { properties, $defs }, isOptional) => {
    const type = types.of(properties[field], $defs, field) + (isOptional ? ' | None' : '');
    return `    ${snakeCase(field)} = ${field in writes ? 'Writable' : 'ReadOnly'}[${type}]("${field}")`;
  };
  const observed = Object.keys(observation?.properties ?? {}).filter(
    (field) => !(field in fields) && ![...INHERITED, ...NOT_FIELDS].includes(field),
  );
  return [
    `class ${name}Event(Event):`,
    '    __slots__ = ()',
    `    type = "${name}"`,
    ...Object.entries(fields).map(([field, schema]) => line(field, event, schema.safeParse(undefined).success)),
    ...(observed.length > 0 ? ['    # Only observers get these.'] : []),
    ...observed.map((field) => line(field, observation, !observation.required.includes(field))),
  ].join('\n');
}

export function pythonEvents() {
  const types = new Types();
  const schemas = jsonSchemas();
  const events = HOOK_EVENTS.map((type) => eventClass(type, schemas, types));
  const options = Object.entries(z.toJSONSchema(optionsSchema).properties);
  const tuple = (list) => `tuple[type[Event], ...] = (${list.map(({ name }) => `${name}Event`).join(', ')})`;
  const dict = (entries) => `{${entries.map(([key, value]) => `"${key}": "${value}"`).join(', ')}}`;
  const settings = options.filter(([name]) => name !== 'name').map(([name]) => [snakeCase(name), name]);
  return `# Made by schemas/generate-python.js from the event table. Don't edit it.
# ruff: noqa: E501
# fmt: off
"""The events, and the types of what they hold. Fields are snake_case, and the dicts in them keep Converse's keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._event import Event, ReadOnly, Writable

if TYPE_CHECKING:
    from typing_extensions import NotRequired


${[...types.classes.values(), ...events].join('\n\n\n')}


class HookOptions(TypedDict, total=False):
${options.map(([name, schema]) => `    ${snakeCase(name)}: ${types.of(schema, {}, name)}`).join('\n')}


#: The events that an observer can get, in the order in which an invocation first fires them.
ALL_EVENTS: ${tuple(ALL_EVENTS)}
#: Those, and the one that fires for each piece of a reply.
HOOK_EVENTS: ${tuple(HOOK_EVENTS)}
#: The settings that a provider may give for all its hooks, each with its name in the table.
SETTINGS = ${dict(settings)}
#: What other libraries call the parts of a tool call.
TOOL_USE_MISTAKES = ${dict(Object.entries(TOOL_USE_ALIASES))}
`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PYTHON_EVENTS, pythonEvents());
