package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
)

// sshCommand runs ssh, which finds its keys and proxies in the user's own configuration.
func (f *Folder) sshCommand(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15"}
	if f.settings.SSHUser != "" {
		options = append(options, "-l", f.settings.SSHUser)
	}
	return exec.CommandContext(ctx, "ssh", append(options, args...)...)
}

// ssh runs a script on a host, as root. Secrets go in on stdin, never in the script, which other users could see.
func (r *Remote) ssh(ctx context.Context, host, script string, stdin io.Reader, stdout io.Writer) error {
	cmd := r.sshCommand(ctx, host, `$([ "$(id -u)" = 0 ] || echo sudo -n) sh -c `+shellQuote(script))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, r.Out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("ssh: %w", err)
	}
	return nil
}

// dialOverSSH has a host's sshd connect to a port of that host. Closing the connection ends the ssh.
func (f *Folder) dialOverSSH(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	// The connection outlives the request for which it is made.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	cmd := f.sshCommand(ctx, "-W", net.JoinHostPort(loopback, port), host)
	near, far := net.Pipe()
	cmd.Stdout, cmd.Stderr = far, os.Stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, errors.Join(fmt.Errorf("ssh: %w", err), near.Close())
	}
	// An error on either side shows as the end of the connection, and ssh has printed its cause.
	go func() {
		_, _ = io.Copy(stdin, far)
		stop()
	}()
	go func() {
		_ = cmd.Wait()
		_ = far.Close()
	}()
	return near, nil
}
