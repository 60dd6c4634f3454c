import { toErrorInfo } from 'hookbus/internal/events';
import { isOverflow } from 'hookbus/internal/values';
import { type Diagnosis, failed, overflowed, quote, refused, throttled } from '../diagnosis.js';

const NO_CREDENTIALS = /^(CredentialsProvider|TokenProvider)Error$/;
const BAD_CREDENTIALS = /^(UnrecognizedClient|ExpiredToken|InvalidSignature|IncompleteSignature)/;
const THROTTLED = /^(Throttling|ServiceQuotaExceeded|TooManyRequests)/i;
const TRANSIENT = /^(InternalServer|ServiceUnavailable|Model(Error|StreamError|Timeout|NotReady))/i;

/** Goes by the error's name first: one that arrives inside the stream has no HTTP status. */
export function diagnoseBedrockError(error: unknown): Diagnosis {
  const { name, message, code } = toErrorInfo(error);
  const status = (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode ?? 0;
  const said = quote(message);

  if (/^Region (is missing|not accepted)/.test(message)) {
    return { code: 'credentials', detail: 'has no valid AWS region. Set AWS_REGION, or pass the region option.' };
  }
  if (NO_CREDENTIALS.test(name)) {
    const next = 'Set AWS_PROFILE, AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY';
    return { code: 'credentials', detail: `found no AWS credentials (${said}). ${next}.` };
  }
  if (BAD_CREDENTIALS.test(name)) {
    return { code: 'credentials', detail: `refused the AWS credentials (${said}). Renew them, or check AWS_PROFILE.` };
  }
  if (status === 401 || status === 403) {
    const next = 'Allow bedrock:InvokeModelWithResponseStream, and check that the account may use this model';
    return { code: 'credentials', detail: `denied access (${said}). ${next}.` };
  }
  if (THROTTLED.test(name)) return throttled(said);
  if (isOverflow(status, message)) return overflowed(said);
  if (TRANSIENT.test(name) || status === 408 || status >= 500) return failed(said);
  if (status === 429) return throttled(said);
  if (/^Validation/i.test(name) || status >= 400) return refused(said);
  if (code === 'ERR_INVALID_URL') {
    const detail = 'has an endpoint that is not a URL. Check clientConfig and AWS_ENDPOINT_URL_BEDROCK_RUNTIME.';
    return { code: 'rejected', detail };
  }
  return {
    code: 'transient',
    detail: `has no working connection (${said}). Check the network, the region and the endpoint.`,
  };
}
