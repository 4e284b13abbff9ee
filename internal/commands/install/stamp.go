package install

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"strconv"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// Nomad replaces a task only when its job changes. These keys of a task's meta
// make the job change with what the task reads only as it starts.
const (
	// metaProgram is the SHA-256 of simfleet.
	metaProgram = "program"
	// metaSecrets is the index at which the dispatcher's Nomad variable was last written.
	metaSecrets = "secrets"
	// metaRestart is when an operator last asked for a restart.
	metaRestart = "restart"
)

// stamp puts those keys into the jobs whose tasks run for long.
func (p *Plan) stamp(restart bool) error {
	program, err := programDigest(p.settings[settingBinary])
	if err != nil {
		return err
	}
	for _, id := range []string{jobs.DispatcherID, jobs.SpotWatchID} {
		restartedAt := taskMeta(p.before.job(id), metaRestart)
		if restart {
			restartedAt = time.Now().UTC().Format(time.RFC3339Nano)
		}
		setTaskMeta(p.job(id), metaProgram, program)
		setTaskMeta(p.job(id), metaRestart, restartedAt)
	}
	if p.secretsChange() {
		p.stampSecrets(0) // Apply knows the index
	} else {
		p.stampSecrets(p.before.secrets.ModifyIndex)
	}
	return nil
}

func (p *Plan) stampSecrets(index uint64) {
	setTaskMeta(p.job(jobs.DispatcherID), metaSecrets, strconv.FormatUint(index, 10))
}

// programDigest identifies the simfleet that the nodes have at a path. If this machine has
// no such file, the running program stands for it. A URL has its checksum in the job already.
func programDigest(binary string) (string, error) {
	if IsURL(binary) {
		return "", nil
	}
	if digest, err := fileDigest(binary); err == nil {
		return digest, nil
	}
	own, err := os.Executable()
	if err != nil {
		return "", err
	}
	return fileDigest(own)
}

// IsOtherProgram reports whether this machine has a file at path that differs from the running program.
func IsOtherProgram(path string) bool {
	own, err := os.Executable()
	if err != nil || own == path {
		return false
	}
	theirs, err := fileDigest(path)
	if err != nil {
		return false
	}
	ours, err := fileDigest(own)
	return err == nil && ours != theirs
}

func fileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func taskMeta(job *nomadapi.Job, key string) string {
	if job == nil {
		return ""
	}
	return job.TaskGroups[0].Tasks[0].Meta[key]
}

func setTaskMeta(job *nomadapi.Job, key, value string) {
	if job == nil || value == "" {
		return
	}
	for _, group := range job.TaskGroups {
		group.Tasks[0].SetMeta(key, value)
	}
}
