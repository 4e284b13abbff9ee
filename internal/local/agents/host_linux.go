package agents

import (
	"os"
	"path/filepath"
	"syscall"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// removeMountsAndCgroups removes the mounts and cgroups of an allocation's tasks. A Nomad
// client that runs as root creates them, and leaves them behind when it is killed.
// Errors only mean that there was nothing to remove.
func removeMountsAndCgroups(dir string) {
	tasks, _ := os.ReadDir(dir)
	for _, task := range tasks {
		for _, mount := range []string{"secrets", "private", "alloc"} {
			_ = syscall.Unmount(filepath.Join(dir, task.Name(), mount), syscall.MNT_DETACH)
		}
	}
	for _, parent := range []string{"/sys/fs/cgroup/*/nomad", "/sys/fs/cgroup/*/nomad/*", "/sys/fs/cgroup/nomad.slice/*"} {
		cgroups, _ := filepath.Glob(filepath.Join(parent, filepath.Base(dir)+".*"))
		for _, cgroup := range cgroups {
			_ = syscall.Rmdir(cgroup)
		}
	}
}
