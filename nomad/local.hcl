# For every Nomad agent of a local cluster. With this file an agent neither
# checks for updates nor probes a cloud's metadata address, which -dev alone does.

bind_addr            = "127.0.0.1"
disable_update_check = true
log_level            = "INFO"

advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}

client {
  options {
    # Nomad ignores a misspelt name here without a word.
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec"
  }

  # The nodes share one host, so its real size says nothing about any of them.
  cpu_total_compute = 16000
  memory_total_mb   = 16384

  # A nearly full disk must not cost a finished task its logs.
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
}

# simfleet uses Consul for its KV store only. Nomad must not register or join through it.
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
