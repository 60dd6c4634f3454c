import * as strands from '@strands-agents/sdk';
import { SetupError } from 'hookbus';
import type { Invocation } from 'hookbus/host';
import { pluginsOf, type SidePath } from './side-paths.js';
import type { Streamed } from './spans.js';

type Replying = Streamed<strands.InvokeModelResult>;
type Offloader = { _handleToolResult(event: strands.AfterToolCallEvent): Promise<void> };

const KINDS = {
  ownReplies: {
    what: 'reply',
    judgedOn: ['BeforeModelCall', 'ModelText', 'AfterModelCall'],
    instead: 'Move a cache or a fallback into a Model that wraps yours, and a rewrite into a hookbus hook',
  },
  ownResults: {
    what: "tool's result",
    judgedOn: ['AfterToolCall'],
    instead: 'Make that change in the tool, or in a hookbus hook',
  },
};

const passedByAgent = new WeakMap<object, PassedOutput>();

/**
 * Strands' middleware and hooks get a reply or a result after our hooks have judged it, and could hand on another.
 * This keeps what has passed since the latest model call began. It keeps JSON, since they can also edit in place.
 */
export class PassedOutput {
  /** The latest one. */
  invocation: Invocation | undefined;
  readonly #passed = new Set<string>();

  constructor(
    agent: strands.Agent,
    private readonly allowed: readonly SidePath[],
  ) {
    passedByAgent.set(agent, this);
    for (const plugin of pluginsOf(agent)) if (plugin.name === 'strands:context-offloader') trustOffloader(plugin);
    // Input middleware is the outermost, but through Strands' own interface it never sees the reply.
    const handler: strands.MiddlewareHandlerOf<typeof strands.InvokeModelStage> = (call, next) => {
      this.#passed.clear();
      return watch(next(call), (output) => this.check('ownReplies', output));
    };
    const { _handlers } = Reflect.get(agent, '_middlewareRegistry') as { _handlers: Map<object, object[]> };
    const others = _handlers.get(strands.InvokeModelStage) ?? [];
    _handlers.set(strands.InvokeModelStage, [{ phase: 'input', handler }, ...others]);
  }

  noteReply(reply: Replying): Replying {
    return watch(reply, (output) => this.note(output));
  }

  note<Output extends object>(output: Output): Output {
    this.#passed.add(JSON.stringify(output));
    return output;
  }

  has(output: object): boolean {
    return this.#passed.has(JSON.stringify(output));
  }

  /** Throws for output that has not passed, unless no hook would have judged it. */
  check(name: keyof typeof KINDS, output: object, toolNames?: readonly string[]): void {
    if (this.allowed.includes(name) || this.has(output)) return;
    const { what, judgedOn, instead } = KINDS[name];
    if (judgedOn.every((event) => this.invocation?.isJudged(event, toolNames) === false)) return;
    throw new SetupError(
      `Strands' middleware or one of its hooks has supplied or changed a ${what}, which would get past the hooks that judge it. ${instead}. To accept that no hook judges it, pass allowUnguarded: ['${name}'] to hookbusPlugin.`,
    );
  }
}

/** Shows `see` each part of a reply that a caller takes for the model's words, before it goes on. */
async function* watch(stage: Replying, see: (output: object) => void): Replying {
  try {
    for (let step = await stage.next(); ; step = await stage.next()) {
      if (step.done) {
        see(step.value.result.message.content);
        return step.value;
      }
      const event = step.value;
      if (event.type === 'contentBlockEvent') see(event.contentBlock);
      if (event.type === 'modelStreamUpdateEvent' && 'delta' in event.event) see(event.event.delta);
      yield event;
    }
  } catch (error) {
    if (error instanceof strands.MaxTokensError) see(error.partialMessage.content);
    throw error;
  } finally {
    await stage.return(undefined as never);
  }
}

/** Strands' ContextOffloader only cuts a result short, so what it makes of one that has passed needs no verdict. */
function trustOffloader(plugin: object): void {
  // Agents may share it.
  if (Object.hasOwn(plugin, '_handleToolResult')) return;
  const offloader = plugin as Offloader;
  const offload = offloader._handleToolResult.bind(offloader);
  offloader._handleToolResult = async (event) => {
    const passed = passedByAgent.get(event.agent);
    const hadPassed = passed?.has(event.result);
    await offload(event);
    if (hadPassed) passed?.note(event.result);
  };
}
