package bootstrap

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Remote sets up a folder's hosts over ssh.
type Remote struct {
	*Folder
	// Programs is a directory of programs for the hosts. If it is empty, they keep those that they have.
	Programs string
	// Out gets what the hosts print.
	Out io.Writer

	// hashes has the SHA-256 of those of Programs that have been read.
	hashes map[string]string
}

// Up sets up all hosts, and then has a server run `simfleet bootstrap start` with startArgs.
// It takes one host at a time and stops at the first that fails, so the cluster keeps its quorum.
func (r *Remote) Up(ctx context.Context, startArgs ...string) error {
	// The operator may have edited the policy or a custom file since the archives were made.
	if err := errors.Join(r.settings.Validate(), r.checkPolicy()); err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return err
	}
	servers, err := r.visitHosts(ctx)
	if err != nil {
		return err
	}
	for _, server := range servers {
		if err := r.setUp(ctx, server, serverRole); err != nil {
			return fmt.Errorf("set up the server %s: %w", server, err)
		}
	}
	for _, node := range r.settings.SpotNodes {
		if err := r.setUp(ctx, node, spotRole); err != nil {
			return fmt.Errorf("set up the spot node %s: %w", node, err)
		}
	}
	command := hostBinDir + "/simfleet bootstrap start"
	for _, arg := range startArgs {
		command += " " + shellQuote(arg)
	}
	if err := r.ssh(ctx, r.settings.Servers[0], command, nil, r.Out); err != nil {
		return fmt.Errorf("start the cluster from %s: %w", r.settings.Servers[0], err)
	}
	return nil
}

// visitHosts changes nothing, and fails unless every host answers: with one server down, restarting another
// would cost the quorum. For the same reason it lists first the servers whose agents have not come up.
func (r *Remote) visitHosts(ctx context.Context) (servers []string, _ error) {
	script := fmt.Sprintf("if [ -s %s ] && [ -s %s ]; then echo started; fi", startedNote(consulService), startedNote(nomadService))
	var started []string
	for _, server := range r.settings.Servers {
		var answer bytes.Buffer
		if err := r.ssh(ctx, server, script, nil, &answer); err != nil {
			return nil, fmt.Errorf("reach the server %s (if it is lost, give a bare host its address): %w", server, err)
		}
		if bytes.HasSuffix(answer.Bytes(), []byte("started\n")) {
			started = append(started, server)
		} else {
			servers = append(servers, server)
		}
	}
	for _, node := range r.settings.SpotNodes {
		if err := r.ssh(ctx, node, "true", nil, io.Discard); err != nil {
			return nil, fmt.Errorf("reach the spot node %s (if it is gone, give init --spot-nodes without it): %w", node, err)
		}
	}
	return slices.Concat(servers, started), nil
}

// setUpScript unpacks what it is sent, and runs the simfleet among that, or else the host's own.
const setUpScript = `set -e
umask 022
dir=$(mktemp -d /var/lib/simfleet-setup.XXXXXX)
trap 'rm -rf "$dir"' EXIT
tar -xmf - -C "$dir"
PATH=$dir:` + hostBinDir + `:$PATH simfleet bootstrap host --programs "$dir" "$dir/archive"`

func (r *Remote) setUp(ctx context.Context, host string, as role) error {
	programs, err := r.programsToSend(ctx, host, as)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	var packing errgroup.Group
	packing.Go(func() error {
		programs["archive"] = r.path(string(as) + ".tar.gz")
		err := packFiles(writer, programs)
		writer.CloseWithError(err)
		return err
	})
	err = r.ssh(ctx, host, setUpScript, reader, r.Out)
	reader.CloseWithError(io.ErrClosedPipe)
	if packErr := packing.Wait(); !errors.Is(packErr, io.ErrClosedPipe) {
		return errors.Join(packErr, err)
	}
	return err
}

// machines has the names that `uname -m` gives to the processors for which simfleet is released.
var machines = map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64"}

// programsToSend returns, by their names, the paths of the programs that the host needs and does not have as they are here.
func (r *Remote) programsToSend(ctx context.Context, host string, as role) (map[string]string, error) {
	send := map[string]string{}
	if r.Programs == "" {
		return send, nil
	}
	var offered []string
	for _, name := range programsOf(as, exists(r.path(policyFile))) {
		if exists(filepath.Join(r.Programs, name)) {
			offered = append(offered, name)
		} else if name == "simfleet" {
			return nil, fmt.Errorf("%s has no simfleet: give --programs the bin/ of a release archive", r.Programs)
		}
	}
	var answer bytes.Buffer
	script := fmt.Sprintf("uname -sm; cd %s && sha256sum %s 2>/dev/null; true", hostBinDir, strings.Join(offered, " "))
	if err := r.ssh(ctx, host, script, nil, &answer); err != nil {
		return nil, err
	}
	for _, name := range offered {
		path := filepath.Join(r.Programs, name)
		if !strings.Contains(answer.String(), platformOf(path)+"\n") {
			platform, _, _ := strings.Cut(answer.String(), "\n")
			return nil, fmt.Errorf("%s does not run on %s: give --programs the bin/ of the release archive for the hosts", path, platform)
		}
		hash, err := r.hash(path)
		if err != nil {
			return nil, err
		}
		if !strings.Contains(answer.String(), hash+"  "+name+"\n") {
			send[name] = path
		}
	}
	return send, nil
}

// platformOf says what `uname -sm` prints where a program runs.
func platformOf(path string) string {
	program, err := elf.Open(path)
	if err != nil {
		return "not Linux"
	}
	defer program.Close()
	return "Linux " + machines[program.Machine]
}

func (r *Remote) hash(path string) (string, error) {
	if r.hashes[path] == "" {
		hash, err := hashFile(path)
		if err != nil {
			return "", err
		}
		if r.hashes == nil {
			r.hashes = map[string]string{}
		}
		r.hashes[path] = hash
	}
	return r.hashes[path], nil
}

// packFiles writes a tar archive with the file at each path, under its name.
func packFiles(w io.Writer, paths map[string]string) error {
	writer := tar.NewWriter(w)
	for name, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			err = addToTar(writer, name, 0o700, info.Size(), file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return writer.Close()
}
