groups:
  - name: pcollect
    rules:
      - alert: PcollectDown
        expr: up{job="pcollect"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      # An agent that only pushes has no `up`. This lasts for a day after its last push.
      - alert: PcollectNotPushing
        expr: >-
          group by (job, instance, service_instance_id)
          (last_over_time({__name__=~"pcollect_agent_(remote_write|otlp)_queue_bytes"}[1d]))
          unless group by (job, instance, service_instance_id)
          ({__name__=~"pcollect_agent_(remote_write|otlp)_queue_bytes"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ $labels.service_instance_id }} has stopped pushing."

      - alert: PcollectReloadFailed
        expr: pcollect_agent_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new config, and runs the old one."

      - alert: PcollectGroupNotRead
        expr: time() - pcollect_last_read_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} on {{ $labels.instance }} has stopped reporting."

      - alert: PcollectEventNotCounted
        expr: pcollect_status{status=~"denied|not_counted"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.event }} on {{ $labels.instance }} is {{ $labels.status }}."

      # The second half finds a gap that came before the first scrape.
      - alert: PcollectGap
        expr: >-
          increase(pcollect_gaps_total[10m]) > 0
          or (pcollect_gaps_total > 0 unless last_over_time(pcollect_gaps_total[1h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.event }} on {{ $labels.instance }} missed something: its total is too low."

      - alert: PcollectLowCoverage
        expr: pcollect_coverage_ratio > 0 < 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.event }} on {{ $labels.instance }} is estimated from under 10% of the time."

      - alert: PcollectLosingSamples
        expr: increase(pcollect_agent_lost_samples_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The kernel drops samples on {{ $labels.instance }}: the ring is too small."

      - alert: PcollectLosingOutput
        expr: increase(pcollect_agent_dropped_bytes_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A file or pipe on {{ $labels.instance }} does not take the output."

      - alert: PcollectDroppingPushes
        expr: >-
          increase(pcollect_agent_remote_write_dropped_samples_total[10m]) > 0
          or increase(pcollect_agent_otlp_dropped_samples_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Samples from {{ $labels.instance }} were rejected or did not fit its queue."

      - alert: PcollectNearDescriptorLimit
        expr: pcollect_agent_open_fds / pcollect_agent_max_fds > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of descriptors."
