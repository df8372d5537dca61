# Runs beside the machines: follows their CSV files into a local buffer, and from there into a JetStream stream.
# worker.yaml reads that stream, and docs/scaling-out.md explains both.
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

# Rows wait here while the cluster is out of reach. The buffer also gives each message the id by which the stream
# drops a repeat.
buffer:
  sqlite:
    path: ${BUFFER:buffer.db}

output:
  label: cluster
  nats_jetstream:
    urls: ['${NATS_URLS:nats://localhost:4222}']
    subject: readings.${SITE:north}
    headers:
      row_id: ${! @row_id }
