import { isPlainObject } from 'hookbus/internal/values';
import { type APIError, OpenAI } from 'openai';

/** The official client reads only `{ error }`. Gemini wraps that in a list, and vLLM and Mistral leave the key out. */
export class ChatClient extends OpenAI {
  protected override makeStatusError(
    status: number,
    body: object,
    message: string | undefined,
    headers: Headers,
  ): APIError {
    const [first] = [body as unknown].flat();
    const error = (isPlainObject(first) && first.error) || first;
    return super.makeStatusError(status, { error }, message, headers);
  }
}
