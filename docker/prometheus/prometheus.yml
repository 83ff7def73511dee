global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: attestmill
    # Compose answers with the address of each replica.
    dns_sd_configs:
      - {names: [worker, standby, front], type: A, port: 9464}
