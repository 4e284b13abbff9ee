//go:build hosts

package hosts

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// patience bounds one command or one wait, on an overloaded machine.
const patience = 8 * time.Minute

// network is a bridge with hosts on it, and an operator whose namespace holds the bridge.
type network struct {
	// home is the operator's directory, and vars their variables.
	home string
	vars []string

	operatorPID int
	// pids has a file for each live host, for the stand-in of ssh.
	pids  string
	hosts map[string]*exec.Cmd
}

func newNetwork(t *testing.T) *network {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("NOT TESTED: hosts in namespaces need root on Linux. To test it: sudo -E go test -tags hosts ./e2e/hosts")
	}
	n := &network{home: t.TempDir(), pids: t.TempDir(), hosts: map[string]*exec.Cmd{}}
	standIns := t.TempDir()
	require.NoError(t, os.Symlink(standIn(t, "ssh"), filepath.Join(standIns, "ssh")))
	for _, tool := range []string{"nomad", "consul"} {
		require.NoError(t, os.Symlink(testenv.Tool(t, tool), filepath.Join(standIns, tool)))
	}
	n.vars = []string{"HOME=" + n.home, "PATH=" + standIns + ":" + os.Getenv("PATH"), "TEST_HOSTS=" + n.pids}

	_, n.operatorPID = startNamespaces(t, "--net", "sh", "-c", "echo $$; exec sleep infinity")
	n.must(t, "ip link set lo up; ip link add lan type bridge; ip address add 10.0.0.2/24 dev lan; ip link set lan address 02:00:00:00:00:02 up")
	return n
}

func standIn(t *testing.T, name string) string {
	return filepath.Join(testenv.Root(t), "e2e", "hosts", "testdata", name)
}

// startNamespaces runs unshare until the test ends, even if the test is killed, and returns the ID that it prints.
// The namespaces have no names, and go with their processes.
func startNamespaces(t *testing.T, args ...string) (*exec.Cmd, int) {
	cmd := exec.Command("setpriv", append([]string{"--pdeathsig=KILL", "unshare"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have been killed already.
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		require.NoError(t, cmd.Wait(), "make namespaces: %s", &stderr)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	require.NoError(t, err)
	return cmd, pid
}

// boot adds a bare host with the named tools in /usr/local/bin.
func (n *network) boot(t *testing.T, address string, tools ...string) {
	last := address[strings.LastIndex(address, ".")+1:]
	cgroup := "simfleet-host-" + rand.Text()
	t.Cleanup(func() { removeCgroups(t, cgroup) })
	args := []string{
		"--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child",
		standIn(t, "boot"), t.TempDir(), "host-" + last, cgroup, standIn(t, "systemctl") + ":/usr/local/sbin/systemctl",
	}
	for _, tool := range tools {
		args = append(args, testenv.Tool(t, tool)+":/usr/local/bin/"+tool)
	}
	cmd, pid := startNamespaces(t, args...)
	n.hosts[address] = cmd
	require.NoError(t, os.WriteFile(filepath.Join(n.pids, address), []byte(strconv.Itoa(pid)), 0o600))
	n.must(t, fmt.Sprintf("ip link add to%d type veth peer name eth0 netns %[1]d; ip link set to%[1]d master lan up", pid))
	n.on(t, address, "ip address add "+address+"/24 dev eth0; ip link set eth0 up")
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := n.run(context.Background(), ssh(address, "tail -n 30 /run/*.log /var/lib/nomad/alloc/*/alloc/logs/{dispatcher,agent}.stderr.0 | cut -c1-600"))
			t.Logf("%s:\n%s", address, logs)
		}
	})
}

// removeCgroups removes a host's branch of each cgroup tree, once its processes have gone.
func removeCgroups(t *testing.T, name string) {
	branches, _ := filepath.Glob("/sys/fs/cgroup/*/" + name)
	branches = append(branches, "/sys/fs/cgroup/"+name)
	assert.Eventually(t, func() bool {
		var dirs []string
		for _, branch := range branches {
			_ = filepath.WalkDir(branch, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil
			})
		}
		for _, dir := range slices.Backward(dirs) {
			_ = os.Remove(dir) // It is busy until the kernel has ended the processes.
		}
		return len(dirs) == 0
	}, time.Minute, 50*time.Millisecond, "the cgroups %s stay", name)
}

// powerOff ends all of a host's processes at once, after cutting its link, so it says goodbye to nobody.
func (n *network) powerOff(t *testing.T, address string) {
	n.on(t, address, "ip link set eth0 down")
	require.NoError(t, n.hosts[address].Process.Signal(syscall.SIGKILL))
	require.NoError(t, os.Remove(filepath.Join(n.pids, address)))
}

// run runs a script as the operator. It returns stdout, and stderr as part of any error.
func (n *network) run(ctx context.Context, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(n.operatorPID), "--net", "bash", "-e", "-o", "pipefail", "-c", script)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = n.home, n.vars, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s\n%w\n%s%s", script, err, stdout, &stderr)
	}
	return string(stdout), err
}

func (n *network) must(t *testing.T, script string) string {
	t.Helper()
	out, err := n.run(t.Context(), script)
	require.NoError(t, err)
	return out
}

// refused runs a script that must fail, and returns what it printed.
func (n *network) refused(t *testing.T, script string) string {
	t.Helper()
	out, err := n.run(t.Context(), script)
	require.Error(t, err, "%s\n%s", script, out)
	return strings.TrimPrefix(err.Error(), script)
}

// on runs a script on a host.
func (n *network) on(t *testing.T, address, script string) string {
	t.Helper()
	return n.must(t, ssh(address, script))
}

func ssh(address, script string) string {
	return "ssh " + address + " " + quote("bash -e -c "+quote(script))
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// until repeats a script until it succeeds.
func (n *network) until(t *testing.T, script string) {
	t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(250 * time.Millisecond) {
		_, err := n.run(t.Context(), script)
		if err == nil {
			return
		}
		require.False(t, time.Now().After(deadline), "gave up waiting: %v", err)
	}
}

// write puts a file into the operator's directory.
func (n *network) write(t *testing.T, name, content string) {
	path := filepath.Join(n.home, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// stage runs one part of a test, on which the later ones build.
func (n *network) stage(t *testing.T, name string, part func(t *testing.T)) {
	if !t.Run(name, part) {
		t.FailNow()
	}
}
