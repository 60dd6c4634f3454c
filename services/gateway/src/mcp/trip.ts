import { type ToolResult, type ToolResultBlock, textOf } from 'hookbus';
import { ToolResultError } from 'hookbus/host';
import { type Fields, isSame } from 'hookbus/internal/values';
import type { Answer } from './content/form.js';
import { type Incoming, REFUSED, RpcError } from './peer.js';
import type { Upstream } from './upstream.js';

const SERVER_REPORTED_ERROR = 'The MCP server reported an error.';

/** One request's way to the server and back. After a retry it describes the last attempt. */
export class Trip {
  sent: Fields | undefined;
  answer: Answer | undefined;
  /** Set if the server answered with a JSON-RPC error. */
  errorCode: number | undefined;

  /** `progressToken` is all the `_meta` that the server gets. */
  constructor(
    private readonly request: Incoming,
    private readonly progressToken: number | undefined,
  ) {}

  /** Resolves with the blocks that hooks are to judge. An error's words are among them too. */
  async send(upstream: Upstream, params: Fields, read: (result: Fields) => Answer): Promise<ToolResultBlock[]> {
    const { progressToken, request } = this;
    this.sent = params;
    this.answer = undefined;
    this.errorCode = undefined;
    const withToken = progressToken === undefined ? params : { ...params, _meta: { progressToken } };
    const result = await upstream.request(request.method, withToken, request.signal).catch((error: unknown) => {
      if (!(error instanceof RpcError)) throw error;
      this.errorCode = error.code;
      throw new ToolResultError(SERVER_REPORTED_ERROR, [{ text: error.message }]);
    });
    this.answer = read(result);
    if (this.answer.isError) throw new ToolResultError(SERVER_REPORTED_ERROR, this.answer.blocks);
    return this.answer.blocks;
  }

  /** The server's own answer, if that is what the hooks have passed. */
  unchanged({ status, content }: ToolResult): Fields | undefined {
    const { answer } = this;
    const isSameStatus = (status === 'error') === Boolean(answer?.isError);
    return answer && !answer.hasUnseenParts && isSameStatus && isSame(answer.blocks, content)
      ? answer.result
      : undefined;
  }

  toError(result: ToolResult): RpcError {
    return new RpcError(this.errorCode ?? REFUSED, textOf(result));
  }

  /** A client that doesn't know that its call has run might send it again. */
  explain(reason: string): string {
    return this.sent ? `${reason} (The server has had this request, but its answer is withheld.)` : reason;
  }
}
