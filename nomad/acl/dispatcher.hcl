# For the workload identity of the job simfleet-dispatcher. It can register no
# job, and so run nothing but chunks.

namespace "simfleet" {
  capabilities = ["list-jobs", "read-job", "dispatch-job", "purge-job"]

  variables {
    # Where users find the replicas.
    path "simfleet/dispatchers" {
      capabilities = ["read", "write"]
    }

    # Where the autoscaler finds the nodes that are set aside.
    path "simfleet/set-aside" {
      capabilities = ["write"]
    }
  }
}

# To see the tenants' dispatches, and which of them were stopped.
namespace "simfleet-*" {
  capabilities = ["list-jobs"]
}

# To count the slots.
node {
  policy = "read"
}

node_pool "*" {
  policy = "read"
}
