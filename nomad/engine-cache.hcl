# For a spot node under the exec or docker driver, beside spot-client.hcl: the place
# where it keeps the engines that its chunks fetch. Nomad does not start unless the
# directory exists, and the chunks' user must own it:
#
#   install -d -o nobody -m 700 /var/lib/simfleet/engines
#
# Once every spot node has it: simfleet install --engine-volume engines ...

client {
  host_volume "engines" {
    path = "/var/lib/simfleet/engines"
  }
}
