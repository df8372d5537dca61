/** An error that is an ordinary outcome. It captures no stack, which costs more than handling a message does. */
export class ExpectedError extends Error {
  constructor(message: string, options?: ErrorOptions) {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    super(message, options);
    Error.stackTraceLimit = limit;
  }
}

/** This data will never be accepted, however often it is offered. Any other error at an output is an outage. */
export class Refusal extends ExpectedError {}

/** A refusal that the config itself asks for, as a nack to the source. */
export class Rejection extends Refusal {}

/**
 * A server's refusal that blames the values. It would say the same of every row if its table were broken, so at an output
 * the engine looks for evidence. Errors with one cause have the same `kind`, such as a status or an SQLSTATE.
 */
export class Objection extends Refusal {
  constructor(
    message: string,
    readonly kind: string,
  ) {
    super(message);
  }
}

/** A server's refusal that does not say whose fault it is. It is an outage until the evidence blames one row. */
export class Doubt extends ExpectedError {
  constructor(
    message: string,
    readonly kind: string,
  ) {
    super(message);
  }
}

export type Suspicion = Objection | Doubt;

/** What a processor throws when its server is away. The message then waits, and is processed again. */
export class Outage extends ExpectedError {}

/** For whatever talks to a server: a failure that does not blame the data is an outage. */
export function refusalOrOutage(thrown: unknown): Error {
  return thrown instanceof Refusal || thrown instanceof Outage ? thrown : new Outage(describeError(thrown));
}

/** Trying again cannot help, and the user must act. It stops the program with this message and exit code 1. */
export class FatalError extends ExpectedError {}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new ExpectedError(String(thrown));
}

export function describeError(thrown: unknown): string {
  // Node reports a failed connection to a name with several addresses this way, with no message of its own.
  if (thrown instanceof AggregateError && thrown.message === '') return thrown.errors.map(describeError).join('; ');
  return asError(thrown).message;
}

/** The `code` that Node and most drivers put on their errors. */
export function errorCode(thrown: unknown): string | undefined {
  return thrown instanceof Error && 'code' in thrown ? String(thrown.code) : undefined;
}
