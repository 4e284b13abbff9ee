# For the tokens of one tenant, whose name goes in place of TENANT.
# `simfleet install` stores it as simfleet-user-TENANT.

namespace "simfleet-TENANT" {
  # deregister-job is `nomad job stop`, which cancels a sim.
  capabilities = ["list-jobs", "read-job", "dispatch-job", "deregister-job", "read-logs"]

  variables {
    # The API treats any token that may read this variable as this tenant's.
    path "simfleet/tenant" {
      capabilities = ["read"]
    }
  }
}

# No capability here: read-job would show the chunks' tickets.
namespace "simfleet" {
  variables {
    path "simfleet/dispatchers" {
      capabilities = ["read"]
    }
  }
}
