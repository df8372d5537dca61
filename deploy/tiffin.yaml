input:
  label: plant
  csv_tail:
    paths: ['${CSV_FOLDER:/csv}/*.csv']
    columns: { value: number }

buffer:
  sqlite: { path: ./buffer.db, max_size: 2GB }

output:
  broker:
    pattern: fan_out
    outputs:
      - label: database
        sql_insert:
          driver: postgres
          dsn: host=${POSTGRES_HOST:postgres} port=${POSTGRES_PORT:5432} user=postgres password='${POSTGRES_PASSWORD}' sslmode=disable
          init_statement: CREATE TABLE IF NOT EXISTS readings (row_id text PRIMARY KEY, sensor text, value float8)
          table: readings
          columns: [row_id, sensor, value]
          args_mapping: root = [@row_id, this.sensor, this.value]
          suffix: ON CONFLICT (row_id) DO NOTHING
      - label: broker
        mqtt:
          urls: ['tcp://${MQTT_ADDRESS:mosquitto:1883}']
          topic: plant/${! this.sensor }
