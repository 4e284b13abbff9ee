# One Consul server on loopback. It is not run with -dev, which keeps nothing
# on disk.
#
# Current versions refuse to start after a week offline, and Consul 1.7 rejects
# the key that changes this. So `simfleet dev` deletes server_metadata.json from
# the data directory before each start. If you run this file yourself, do the
# same, or add -hcl 'server_rejoin_age_max = "87600h"'.

server               = true
bootstrap            = true
node_name            = "simfleet"
bind_addr            = "127.0.0.1"
client_addr          = "127.0.0.1"
disable_update_check = true

ports {
  dns      = -1
  grpc     = -1
  serf_wan = -1
}

# The shortest election timeout: a lone server waits one out at every start.
performance {
  raft_multiplier = 1
}
