groups:
  - name: tiffin
    rules:
      - alert: TiffinDown
        expr: up{job="tiffin"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} is not answering'

      - alert: TiffinOutputDown
        expr: output_connected == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot deliver to {{ or $labels.label $labels.path }}'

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

      - alert: TiffinDeadLetters
        expr: buffer_dead_letters > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has set {{ $value }} messages aside; see `tiffin buffer dead list`'

      # Choose a span that is longer than your sources' ordinary silences.
      - alert: TiffinSourceStale
        expr: >-
          input_connected == 0
          or (increase(input_received[1h]) == 0 and input_received offset 1h)
          or (time() - sql_last_success_timestamp_seconds > 3600)
          or csv_tail_blocked_files > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is reading nothing from {{ or $labels.label $labels.path }}'
