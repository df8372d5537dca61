/** Errors that the tests' own servers do not give. */
import { expect, test } from 'vitest';
import { classify } from '../../../internal/connectors/sql/drivers/mysql/errors.ts';
import { DuplicateKey } from '../../../internal/connectors/sql/driver.ts';
import { Doubt } from '../../../internal/core/base/errors.ts';

test("MySQL's duplicate key from a spent AUTO_INCREMENT is not the row's fault", () => {
  const message = "Duplicate entry '2147483647' for key 't.PRIMARY'";
  const error = Object.assign(new Error(message), { errno: 1062, sqlState: '23000' });
  const inserting = (value: number) => classify(error, { sql: 'INSERT INTO t (v) VALUES (?)', args: [value] });
  expect(inserting(1)).toBeInstanceOf(Doubt);
  expect(inserting(2147483647)).toBeInstanceOf(DuplicateKey);
});
