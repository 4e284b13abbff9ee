//go:build !linux

package agents

import "syscall"

// Only Linux can tie a child's life to its parent's.
func dieWithParent(*syscall.SysProcAttr) {}

// Only on Linux does Nomad give an allocation mounts and cgroups.
func removeMountsAndCgroups(string) {}
