# For the token of the Nomad Autoscaler, whose namespace must be "simfleet".

namespace "simfleet" {
  # To find the dispatcher, and to see which nodes run a chunk. If the pool has
  # batch jobs of other namespaces, add those: their nodes would look idle.
  capabilities = ["read-job"]

  variables {
    # The nodes that are on their way out.
    path "simfleet/autoscaler/*" {
      capabilities = ["read", "write"]
    }

    # The nodes that the dispatcher has set aside, which are to be replaced.
    path "simfleet/set-aside" {
      capabilities = ["read"]
    }
  }
}

# To make nodes ineligible, and purge those that are gone.
node {
  policy = "write"
}
