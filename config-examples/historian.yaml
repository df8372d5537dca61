# Polls a historian's SQLite file for new readings, and writes each query's rows to a gzipped CSV file.
# It can be killed at any moment: the cursor is stored with the rows, and a file appears only when it is whole.
input:
  label: historian
  sql_poll:
    driver: sqlite
    dsn: file:./historian.db
    interval: ${POLL_INTERVAL:10s}
    max_read_interval: 1h
    read_delay: 200ms
    items:
      - name: temperatures
        query: SELECT name, value, ts FROM temperatures WHERE ts > @StartTime AND ts < @EndTime
        start_time: 2026-01-01T00:00:00Z
        datetime_fields:
          - field: ts
            reference: true
            type: string
            format: yyyy-MM-dd HH:mm:ss
            timezone: Europe/Paris

buffer:
  sqlite:
    path: ./buffer.db

output:
  csv_file:
    path: ./out/@ConnectorName-@ItemName-@CurrentDate.csv
    delimiter: ';'
    compression: gzip
    datetime_format: yyyy-MM-dd HH:mm:ss.SSS
    timezone: UTC
