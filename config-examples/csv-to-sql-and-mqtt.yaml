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
      # The table gets each row exactly once, even while it is ahead of the broker.
      - label: table
        sql_table:
          driver: sqlite
          dsn: file:${DATABASE:readings.db}
          table: readings

      - label: topics
        mqtt:
          urls: ['${MQTT_URL:tcp://localhost:1883}']
          topic: plant/${! this.machine }/${! this.sensor }
