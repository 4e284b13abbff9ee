# The Nomad Autoscaler agent, v0.5.0, with simfleet's plugin: see docs/scaling.md.
#
#   nomad-autoscaler agent -config nomad/autoscaler.hcl
#
# Run it on a stable node, under a supervisor. It reads this file and the
# policies only when it starts.

# Holds the program simfleet-autoscaler.
plugin_dir = "/opt/simfleet/plugins"

# The plugin reaches Nomad as the agent does. With TLS, write https here:
# NOMAD_CACERT, NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY apply, but NOMAD_ADDR does not.
# With ACLs on, NOMAD_TOKEN has the policy simfleet-autoscaler, and NOMAD_NAMESPACE is simfleet.
nomad {
  address = "http://127.0.0.1:4646"
}

http {
  bind_address = "127.0.0.1"
  bind_port    = 8080
}

policy {
  # Holds one of the files in policies/, and no calendar: the agent takes
  # every HCL or JSON file here for a policy.
  dir = "/etc/simfleet/policies"

  # The policy source "nomad" only has policies for jobs. Whenever it cannot reach
  # Nomad, the agent stops every policy for 10 s.
  source "nomad" {
    enabled = false
  }
}

# Adds and removes spot nodes. Its settings are in the policy's target block.
target "simfleet" {
  driver = "simfleet-autoscaler"
  args   = ["target"]
}

# Answers the queries "queue" and "calendar" with a number of nodes.
apm "simfleet" {
  driver = "simfleet-autoscaler"
  args   = ["apm"]

  config = {
    # The dispatcher's replicas are found through Nomad. They ask for no token here.
    # For https, SIMFLEET_CACERT applies. For replicas that Nomad does not run:
    # address = "http://10.0.0.5:7700,http://10.0.0.6:7700"

    # Edits to the calendar apply at once.
    calendar = "/etc/simfleet/events.hcl"
  }
}
