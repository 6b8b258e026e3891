# A whole Prometheus configuration for gnssd. For a fleet, list each gateway and set its http.listen to 0.0.0.0:2948.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gnssd
    static_configs:
      - targets: ["127.0.0.1:2948"]
