# Scrapes the agents. If their groups have an interval, keep this one a multiple of it.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: pcollect
    static_configs:
      - targets: ["127.0.0.1:19464"]
