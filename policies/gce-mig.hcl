# Sizes a Google Compute Engine managed instance group by the queue and the
# calendar, with the autoscaler's own target. See docs/gce.md. The agent's
# configuration needs:
#
#   target "gce-mig" {
#     driver = "gce-mig"
#   }
#
# That target's drains can interrupt a chunk: one that still runs at the drain's
# deadline is killed, and its unsaved sets run again. A drain cannot be called
# off, and the pool does not grow until it is over.
#
# Copy one policy into the autoscaler's policy directory (nomad/autoscaler.hcl),
# edit it, run `simfleet policy check` on it and restart the agent.

scaling "simfleet-gce-mig" {
  enabled = true # a policy is off without this
  min     = 0
  max     = 100

  policy {
    evaluation_interval = "10s"

    # One timer serves both directions, so a long cooldown after a scale-in would
    # also hold up the next scale-out. The queue's demand is smoothed already.
    # "0s" would mean 5 minutes.
    cooldown = "5s"

    # The nodes that the sims need to meet their tiers' goals. While the dispatcher
    # does not answer, this check keeps the pool from shrinking.
    check "queue" {
      source = "simfleet"
      query  = "queue"

      strategy "pass-through" {}
    }

    # The nodes that the calendar asks for now, lead times included. The agent's
    # configuration says where the calendar is.
    check "calendar" {
      source = "simfleet"
      query  = "calendar"

      strategy "pass-through" {}
    }

    target "gce-mig" {
      project   = "my-project"
      region    = "europe-west4"
      mig_name  = "simfleet-spot"
      node_pool = "spot"

      # Only nodes without a chunk are drained, but one can get a chunk just after
      # it was chosen. Keep the deadline well above the setting chunk_duration.
      node_selector_strategy        = "empty_ignore_system"
      node_drain_deadline           = "5m"
      node_drain_ignore_system_jobs = "true"
      node_purge                    = "true"

      # Without these, nothing is scaled while any node of the pool starts, or drains
      # after a notice. In a large pool of spot machines there is nearly always one.
      node_filter_ignore_init  = "true"
      node_filter_ignore_drain = "true"
    }
  }
}
