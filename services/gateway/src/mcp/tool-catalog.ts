import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import type { ToolSpec } from 'hookbus';
import { tool } from 'hookbus/agent';
import type { ParseInput } from 'hookbus/host';
import { MAX_MESSAGE_BYTES, offersOf } from 'hookbus/internal/mcp';
import { type Fields, sizeOf } from 'hookbus/internal/values';
import { z } from 'zod';
import { readAnswer } from './content/form.js';
import type { Gateway } from './gateway.js';
import { RpcError } from './peer.js';
import { toolToClient } from './unjudged.js';
import { ServerError, type Upstream } from './upstream.js';

const MAX_PAGES = 1000;
/** Hooks see other requests under these names. A rule that allows `mcp_resources_*` must not allow a server's tool. */
const RESERVED_NAME = /^mcp_(resources|prompts|completion)_/;

const pageSchema = z.object({
  tools: z.array(z.looseObject({ name: z.string().min(1), inputSchema: z.looseObject({}) })),
  nextCursor: z.string().nullish(),
});

export interface ServerTool {
  /** As the client gets it, unless a hook changes it. */
  readonly listed: ListedTool;
  /** As hooks see it, under the name that `mcpTools` would give it. */
  readonly spec: ToolSpec;
  readonly parse: ParseInput;
  /** Whether the client will accept this as the tool's structured content. */
  fitsOutput(structured: unknown): boolean;
}

/** All of a server's tools at one moment. */
export class ToolCatalog {
  readonly specs: ToolSpec[];

  static async read(upstream: Upstream, gateway: Gateway): Promise<ToolCatalog> {
    const byName = new Map<string, ServerTool>();
    const ambiguous = new Set<string>();
    for (const listed of await listAll(upstream)) {
      // It would refuse every call that is not a task.
      if (listed.execution?.taskSupport === 'required') continue;
      const read = readTool(listed, gateway);
      if (byName.has(read.spec.name) || RESERVED_NAME.test(read.spec.name)) ambiguous.add(read.spec.name);
      byName.set(read.spec.name, read);
    }
    for (const name of ambiguous) {
      byName.delete(name);
      gateway.logger?.warn({ tool: name }, "Tools are left out, as hooks can't tell their names apart");
    }
    return new ToolCatalog(byName);
  }

  private constructor(readonly byName: ReadonlyMap<string, ServerTool>) {
    this.specs = [...byName.values()].map(({ spec }) => spec);
  }

  /** The tool that a client means by this name. */
  find(serverName: string): ServerTool | undefined {
    for (const found of this.byName.values()) if (found.listed.name === serverName) return found;
    return undefined;
  }

  /** The list for the client, given the specs that the hooks have left. What they haven't changed stays as it was sent. */
  listing(specs: readonly ToolSpec[]): Fields[] {
    return specs.map((spec) => {
      const known = this.byName.get(spec.name);
      if (!known) return spec;
      const edits = (['description', 'inputSchema'] as const).filter((key) => spec[key] !== known.spec[key]);
      return { ...known.listed, ...Object.fromEntries(edits.map((key) => [key, spec[key]])) };
    });
  }
}

async function listAll(upstream: Upstream): Promise<ListedTool[]> {
  const tools: unknown[] = [];
  let cursor: string | undefined;
  let bytes = 0;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const answer = await upstream.request('tools/list', { cursor }).catch((error: unknown) => {
      // No hook has read the server's own words.
      throw error instanceof RpcError ? new ServerError(`it refused to list its tools (${error.code})`, false) : error;
    });
    const page = readAnswer(pageSchema, answer);
    bytes += sizeOf(page.tools);
    if (bytes > MAX_MESSAGE_BYTES) throw new ServerError('its list of tools is larger than 32 MiB', false);
    for (const listed of page.tools) tools.push(listed);
    if (!page.nextCursor) return tools as ListedTool[];
    cursor = page.nextCursor;
  }
  throw new ServerError(`its list of tools has more than ${MAX_PAGES} pages`, false);
}

function readTool(sent: ListedTool, { server, pass }: Gateway): ServerTool {
  const [{ name, description, inputSchema }] = offersOf([sent], server) as unknown as [ToolSpec];
  const listed = toolToClient(sent, pass) as ListedTool;
  const checkOutput = lazyCheck(name, () => {
    const [offer] = offersOf([{ ...listed, inputSchema: listed.outputSchema as ListedTool['inputSchema'] }], server);
    return (offer as ToolSpec).inputSchema;
  });
  return {
    listed,
    spec: { name, description, inputSchema },
    parse: lazyCheck(name, () => inputSchema),
    fitsOutput(structured) {
      try {
        if (listed.outputSchema) checkOutput(structured as Fields);
        return true;
      } catch {
        return false;
      }
    },
  };
}

/** Most tools are never called, so a schema is compiled at its first use. One that can't be compiled refuses everything. */
function lazyCheck(name: string, schema: () => Fields): ParseInput {
  let check: ParseInput | undefined;
  return (value) => {
    check ??= tool({ name, description: name, inputSchema: schema(), run() {} }).parse as ParseInput;
    return check(value);
  };
}
