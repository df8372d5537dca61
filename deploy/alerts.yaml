groups:
  - name: tiffin
    rules:
      - alert: TiffinDown
        expr: up{job="tiffin"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} is not answering'

      - alert: TiffinFailing
        # The kind may change during one outage, which must not start the five minutes again.
        expr: min without (kind) (health_trouble_since_timestamp_seconds{health="failing"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Rows cannot flow in {{ $labels.instance }}, at {{ or $labels.label $labels.path }}; its status page says why'

      - alert: TiffinDegraded
        expr: health_trouble_since_timestamp_seconds{health="degraded"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} needs a person, at {{ or $labels.label $labels.path }}: {{ $labels.kind }}'

      - alert: TiffinBacklogGrowing
        expr: deriv(buffer_backlog_messages[15m]) > 0 and buffer_oldest_age_seconds > 600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The backlog of {{ $labels.instance }} is growing

      - alert: TiffinBufferNearlyFull
        expr: buffer_full == 1 or buffer_until_full_seconds < 3600 or buffer_used_ratio > 0.9
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The buffer of {{ $labels.instance }} is full, or soon will be

      # Choose a span that is longer than your sources' ordinary silences.
      - alert: TiffinSourceStale
        expr: >-
          (increase(input_received[1h]) == 0 and input_received offset 1h)
          or (time() - sql_last_success_timestamp_seconds > 3600)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is reading nothing from {{ or $labels.label $labels.path }}'
