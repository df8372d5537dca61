# Tiffin follows ./csv/*.csv into PostgreSQL and Mosquitto, watched by Prometheus and Grafana:
#   POSTGRES_PASSWORD=… docker compose up --build
# Every port is published on this machine's loopback address only.
services:
  tiffin:
    build: ..
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    ports: ['127.0.0.1:4195:4195']
    volumes:
      - ./tiffin.yaml:/etc/tiffin/config.yaml:ro
      - ./csv:/csv:ro
      - tiffin:/data

  postgres:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    ports: ['127.0.0.1:5432:5432']
    volumes: ['postgres:/var/lib/postgresql/data']

  mosquitto:
    image: eclipse-mosquitto:2
    command: mosquitto -c /mosquitto-no-auth.conf
    ports: ['127.0.0.1:1883:1883']

  prometheus:
    image: prom/prometheus
    ports: ['127.0.0.1:9090:9090']
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    image: grafana/grafana
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tiffin.json
    ports: ['127.0.0.1:3000:3000']
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/tiffin.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/tiffin.yaml:ro
      - ./grafana/tiffin.json:/etc/grafana/dashboards/tiffin.json:ro

volumes:
  tiffin:
  postgres:
