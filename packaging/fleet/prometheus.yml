# Scrapes the agents. Keep the interval a multiple of theirs, so that rates are even.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: pcollect
    static_configs:
      - targets: ["127.0.0.1:19464"]
