/** docs/buffer-format.md explains it. A change here, or in the records, needs a new `FORMAT_VERSION`. */

/** "TIFN" */
export const APPLICATION_ID = 0x5449464e;
export const FORMAT_VERSION = 2;
export const PAGE_BYTES = 16_384;
/** The pages of a file with nothing in it. */
export const EMPTY_PAGES = 8;
/** The page at which the tree of `positions` starts, since the tables are made in one order. */
export const POSITIONS_ROOT = 5;

export const NEW_FILE_ID = 'lower(hex(randomblob(8)))';

export const SCHEMA = `
PRAGMA application_id = ${APPLICATION_ID};
PRAGMA user_version = ${FORMAT_VERSION};
CREATE TABLE totals (
  file_id TEXT NOT NULL,
  next_id INTEGER NOT NULL,
  messages INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  dead_letters INTEGER NOT NULL,
  dead_bytes INTEGER NOT NULL,
  output_error TEXT,
  output_error_at INTEGER
);
CREATE TABLE queue (
  id INTEGER PRIMARY KEY,
  stored_at INTEGER NOT NULL,
  messages INTEGER NOT NULL,
  record BLOB NOT NULL
);
CREATE TABLE positions (
  source BLOB NOT NULL,
  key BLOB NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (source, key)
) WITHOUT ROWID;
CREATE TABLE dead_letters (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  stage TEXT NOT NULL,
  component TEXT NOT NULL,
  reason TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  first_failed_at INTEGER NOT NULL,
  last_failed_at INTEGER NOT NULL,
  row_id INTEGER,
  replay_to TEXT,
  messages INTEGER NOT NULL,
  record BLOB NOT NULL
);
CREATE INDEX replays_due ON dead_letters (id) WHERE replay_to IS NOT NULL;
INSERT INTO totals VALUES (${NEW_FILE_ID}, 1, 0, 0, 0, 0, NULL, NULL);
`;
