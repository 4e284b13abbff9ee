# For those who look after simfleet: its settings, every sim, and the jobs'
# state and logs. `simfleet install` needs a management token instead.

namespace "simfleet" {
  capabilities = ["list-jobs", "read-job", "read-logs"]

  variables {
    # The API treats any token that may read this variable as an operator's.
    path "simfleet/operator" {
      capabilities = ["read"]
    }

    path "simfleet/dispatchers" {
      capabilities = ["read"]
    }
  }
}

namespace "simfleet-*" {
  capabilities = ["list-jobs", "read-job", "read-logs"]
}

node {
  policy = "read"
}

node_pool "*" {
  policy = "read"
}
