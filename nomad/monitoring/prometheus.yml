# An example of scraping simfleet. See docs/monitoring.md.

global:
  # The rules look at windows of one minute, so scrape at least every 20 s.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: simfleet
    # Nomad may place a replica on any node of the pool "default", so list each such
    # node with each port. No alert minds a target on which nothing listens.
    # Do not scrape through a load balancer: each replica has its own figures.
    static_configs:
      - targets:
          - 10.0.0.5:7700
          - 10.0.0.5:7701
          - 10.0.0.6:7700
          - 10.0.0.6:7701
          - 10.0.0.7:7700
          - 10.0.0.7:7701

    # For an API with a certificate. The file is that of SIMFLEET_CACERT.
    scheme: https
    tls_config:
      ca_file: /etc/prometheus/simfleet-ca.pem

    # With ACLs on, the tenants' series need a Nomad token with the policy
    # simfleet-operator. The alerts and all other series need none.
    # authorization:
    #   credentials_file: /etc/prometheus/simfleet-token
