# Follows CSV files through a compressed, crash-safe buffer into a SQLite table. `npm start` runs this.
input:
  label: plant
  csv_tail: { paths: [./logs/*.csv], poll_interval: 100ms }

buffer:
  sqlite:
    path: ./buffer.db
    pre_processors: [{ archive: { format: binary } }, { compress: { algorithm: gzip } }]
    post_processors: [{ decompress: { algorithm: gzip } }, { unarchive: { format: binary } }]

pipeline:
  processors:
    - mapping: |
        root = this
        root.value = this.value.number() * 1.8 + 32

output:
  sql_table: { driver: sqlite, dsn: 'file:./readings.db', table: readings }
