package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/dispatcher"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

func newDispatcher() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dispatcher",
		Short:   "Run a replica of the dispatcher",
		Long:    "Run a replica of the dispatcher. It finds Nomad, Consul and S3 through their standard variables.",
		Example: "  simfleet dispatcher --listen 127.0.0.1:7700",
		Args:    cobra.NoArgs,
	}
	bucket := bucketFlags(cmd)
	listen := cmd.Flags().String("listen", "127.0.0.1:7700", "the `address` of the API")
	advertise := cmd.Flags().String("advertise", "", "the `URL` at which workers and other replicas reach this one (default from --listen)")
	profiles := cmd.Flags().String("profiles", "", "SimC's bundled profiles `directory`, from which inputs may include")
	var cfg dispatcher.Config
	exposureFlags(cmd, &cfg.AllowUnauthenticated, &cfg.AllowHosts)
	publicURLFlag(cmd, &cfg.PublicURL)
	keyPair := tlsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		cfg.Log = newLogger(cmd)
		limitMemory()
		if cfg.PublicURL, err = api.ParsePublicURL(cfg.PublicURL); err != nil {
			return usageError(err)
		}
		scheme := "http://"
		if certFile, keyFile := keyPair(); certFile != "" || keyFile != "" {
			certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
			if err != nil {
				return usageError(fmt.Errorf("--tls-cert and --tls-key: %w", err))
			}
			cfg.Certificate, scheme = &certificate, "https://"
		}
		if cfg.Store, err = s3store.Open(bucket()); err != nil {
			return usageError(err)
		}
		// With no address given, Consul's and Nomad's come from the environment.
		if cfg.Ledger, err = consulstore.Open(""); err != nil {
			return usageError(err)
		}
		if cfg.Fleet, err = nomadclient.Open(""); err != nil {
			return usageError(err)
		}
		if *profiles != "" {
			root, err := os.OpenRoot(*profiles)
			if err != nil {
				return usageError(err)
			}
			defer root.Close()
			cfg.Profiles = root.FS()
		}
		listener, err := net.Listen("tcp", *listen)
		if err != nil {
			return err
		}
		cfg.Advertise = cmp.Or(*advertise, scheme+listener.Addr().String())
		if err = dispatcher.Run(cmd.Context(), cfg, listener); errors.Is(err, dispatcher.ErrExposed) {
			return usageError(err)
		}
		return err
	}
	return cmd
}

// limitMemory sets GOMEMLIMIT from the memory of the Nomad task that this process
// is, unless the operator has set it. The garbage collector then works harder
// before the kernel would end the process. The rest is for what Go does not count.
func limitMemory() {
	const percent = 80
	if megabytes, err := strconv.ParseInt(os.Getenv("NOMAD_MEMORY_LIMIT"), 10, 64); err == nil && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(megabytes << 20 * percent / 100)
	}
}

// exposureFlags are for a cluster without ACLs. `install` passes them on to the job.
func exposureFlags(cmd *cobra.Command, unauthenticated *bool, hosts *[]string) {
	cmd.Flags().BoolVar(unauthenticated, "allow-unauthenticated", false, "let the API listen beyond loopback although Nomad has no ACLs")
	cmd.Flags().StringSliceVar(hosts, "allow-host", nil, "a DNS `name` by which callers reach an API that has no ACLs")
}

func publicURLFlag(cmd *cobra.Command, url *string) {
	cmd.Flags().StringVar(url, "public-url", "", "the `URL` by which users reach the dispatcher, such as a load balancer's; shared links start with it")
}

// tlsFlags returns a function that gives the files once the flags are parsed.
func tlsFlags(cmd *cobra.Command) func() (certFile, keyFile string) {
	cert := cmd.Flags().String("tls-cert", "", "a PEM `file` with the certificate with which the API serves HTTPS (default $SIMFLEET_TLS_CERT)")
	key := cmd.Flags().String("tls-key", "", "a PEM `file` with that certificate's key (default $SIMFLEET_TLS_KEY)")
	return func() (string, string) {
		return cmp.Or(*cert, os.Getenv("SIMFLEET_TLS_CERT")), cmp.Or(*key, os.Getenv("SIMFLEET_TLS_KEY"))
	}
}
