// The one error that calls throw.

import { status, type ServiceError } from "@grpc/grpc-js";
import type { FilterErrors, Result } from "./api.js";

/** The name of a gRPC status, such as "NOT_FOUND". */
export type Code = keyof typeof status;

/** A call or a command failed. */
export class StatehiveError extends Error {
  override readonly name = "StatehiveError";

  constructor(
    readonly code: Code,
    message: string,
    /** The server was too busy to look, so try again shortly. */
    readonly overloaded = false,
  ) {
    super(message);
  }

  /** Whether it is open if the command took effect. After any other error, it did not. */
  get mayHaveApplied(): boolean {
    return ["UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED"].includes(this.code);
  }
}

export function errorOfCall(error: ServiceError): StatehiveError {
  // grpc-js reports a stream that was reset as CANCELLED or INTERNAL.
  if (error.code === status.CANCELLED || error.details?.startsWith("Received RST_STREAM")) {
    return new StatehiveError("UNAVAILABLE", "the server dropped the call");
  }
  const overloaded = error.metadata?.get("statehive-overloaded").length > 0;
  return new StatehiveError(status[error.code] as Code, error.details, overloaded);
}

export function errorOfResult(result: Result): StatehiveError {
  return new StatehiveError(status[result.code] as Code, result.message, result.overloaded);
}

export function hasCode(error: unknown, ...codes: Code[]): error is StatehiveError {
  return error instanceof StatehiveError && codes.includes(error.code);
}

export function reportFilterErrors({ byInstance }: FilterErrors): void {
  for (const [id, error] of Object.entries(byInstance)) {
    process.emitWarning(`\`where\` failed on ${JSON.stringify(id)}: ${error}`, "StatehiveWarning");
  }
}
