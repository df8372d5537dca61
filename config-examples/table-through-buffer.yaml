# Reads a PostgreSQL table once, in batches, through the SQLite buffer and into a file of JSON lines.
input:
  batched:
    child:
      sql_select:
        driver: postgres
        dsn: ${POSTGRES_DSN:postgres://postgres@localhost:5432/postgres?sslmode=disable}
        table: footable
        columns: ['*']
    policy:
      count: 100
      period: 500ms

buffer:
  sqlite:
    path: ./foo.db
    post_processors:
      - split: {}

output:
  file:
    path: ./footable.jsonl
