# Writes what the edges (edge.yaml) have sent into PostgreSQL. Run any number of these: they share the durable consumer.
# A worker has no buffer and no state. It acknowledges a message once PostgreSQL has committed it.
#
#   CREATE TABLE readings (
#     row_id text PRIMARY KEY, site text, ts timestamptz, machine text, sensor text, value double precision
#   );

input:
  nats_jetstream:
    urls: ['${NATS_URLS:nats://localhost:4222}']
    subject: readings.>
    durable: workers
    # What a dead worker held goes to the others after this long.
    ack_wait: ${ACK_WAIT:30s}
    # For all workers together. Allow about 2,000 for each.
    max_ack_pending: 8000

output:
  sql_insert:
    driver: postgres
    dsn: ${POSTGRES_DSN:postgres://localhost/plant}
    table: readings
    columns: [row_id, site, ts, machine, sensor, value]
    args_mapping: |
      root = [@row_id, @nats_subject.trim_prefix("readings."), this.ts, this.machine, this.sensor, this.value]
    # A message that a dead worker had written but not acknowledged comes again, with the same row_id.
    suffix: ON CONFLICT (row_id) DO NOTHING
