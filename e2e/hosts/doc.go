// Package hosts tests `simfleet bootstrap` on hosts that are made of Linux namespaces.
// The tests need root and the build tag hosts. The longer ones need the tag drill too.
//
// Each host has its own network, processes and copy of the root file system. They share a
// bridge with the operator, and have no route to anything else. Nomad, Consul, the S3 server
// and simfleet are real. ssh and systemctl are the stand-ins in testdata: one enters
// a host's namespaces, and the other runs the commands in the units that simfleet wrote.
package hosts
