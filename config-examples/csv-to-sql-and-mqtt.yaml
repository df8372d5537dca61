# A machine appends readings to CSV files. Each new row goes to a SQL table, and to an MQTT topic built from the row.
#
#   ts,machine,sensor,value
#   2026-03-05T06:07:08Z,press-1,temperature,71.5

input:
  label: readings
  csv_tail:
    paths: ['${CSV_FILES:data/*.csv}']
    columns:
      ts: timestamp
      value: number

# Rows wait here while the database or the broker is away.
buffer:
  sqlite:
    path: ${BUFFER:buffer.db}

output:
  broker:
    pattern: fan_out
    outputs:
      # A crash can deliver a row again. It then has the same row_id, so the table keeps it once.
      - label: table
        sql_insert:
          driver: sqlite
          dsn: file:${DATABASE:readings.db}
          init_statement: |
            CREATE TABLE IF NOT EXISTS readings (
              row_id TEXT PRIMARY KEY, ts TEXT, machine TEXT, sensor TEXT, value REAL
            )
          table: readings
          columns: [row_id, ts, machine, sensor, value]
          args_mapping: root = [@row_id, this.ts, this.machine, this.sensor, this.value]
          suffix: ON CONFLICT (row_id) DO NOTHING

      - label: topics
        mqtt:
          urls: ['${MQTT_URL:tcp://localhost:1883}']
          topic: plant/${! this.machine }/${! this.sensor }
