apiVersion: 1
providers:
  - { name: Tiffin, type: file, options: { path: /etc/grafana/dashboards } }
