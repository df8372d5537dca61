# Keeps a SQLite copy of a growing PostgreSQL table. After a restart it goes on from where it was.
input:
  label: readings
  sql_select:
    driver: postgres
    dsn: ${POSTGRES_DSN:postgres://postgres@localhost:5432/postgres?sslmode=disable}
    table: readings
    columns: [id, sensor, value]
    interval: 1s
    cursor:
      columns: [id]

buffer:
  sqlite:
    path: ./buffer.db

output:
  sql_insert:
    driver: sqlite
    dsn: file:./copy.db
    init_statement: CREATE TABLE IF NOT EXISTS readings (id INTEGER PRIMARY KEY, sensor TEXT, value REAL)
    table: readings
    columns: [id, sensor, value]
    args_mapping: root = [this.id, this.sensor, this.value]
    # A crash may repeat the last rows.
    suffix: ON CONFLICT (id) DO NOTHING
