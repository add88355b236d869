/** The lab answered with an error, or, when `status` is 0, could not be reached. */
export class CrashlabError extends Error {
  override readonly name = "CrashlabError";
  readonly status: number;
  readonly code: string;
  /** A swap that got no result may have happened. Sending it again under this key is safe. */
  readonly idempotencyKey: string | undefined;

  constructor(status: number, code: string, message: string, idempotencyKey?: string) {
    super(message);
    this.status = status;
    this.code = code;
    this.idempotencyKey = idempotencyKey;
  }
}
