# For every Nomad client in the pool "default", which runs the dispatcher and
# the users' jobs.
#
# A template that cannot read from Nomad's servers gives up after 12 attempts,
# which take about five minutes. If its task has not started yet, or the client
# has just restarted, Nomad then kills the task. Otherwise the template's file
# is never updated again. With this file, templates try for as long as it takes.

client {
  template {
    nomad_retry {
      attempts    = 0
      backoff     = "250ms"
      max_backoff = "10s"
    }
  }
}
