package cli

import (
	"cmp"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

// bucketFlags returns a function that gives the bucket once the flags are parsed.
func bucketFlags(cmd *cobra.Command) func() s3store.Config {
	flags := cmd.Flags()
	endpoint := flags.String("s3-endpoint", "", "the S3 server's `URL` (default $AWS_ENDPOINT_URL, else Amazon's in the region)")
	region := flags.String("s3-region", "", "the bucket's `region` (default that of an Amazon endpoint, else $AWS_REGION, else the AWS profile's, else us-east-1)")
	bucket := flags.String("bucket", "", "the bucket's `name`; it is created if need be (default $SIMFLEET_BUCKET, else simfleet; on Amazon, choose your own)")
	instanceRole := flags.Bool("s3-instance-role", false, "with no other keys for S3, ask the EC2 metadata service for the instance role's (default $SIMFLEET_S3_INSTANCE_ROLE)")
	return func() s3store.Config {
		cfg := s3store.Config{
			Endpoint:     cmp.Or(*endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")),
			Bucket:       cmp.Or(*bucket, os.Getenv("SIMFLEET_BUCKET"), s3store.DefaultBucket),
			AccessKey:    os.Getenv("AWS_ACCESS_KEY_ID"),
			SecretKey:    os.Getenv("AWS_SECRET_ACCESS_KEY"),
			SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
			InstanceRole: *instanceRole,
		}
		if !flags.Changed("s3-instance-role") {
			cfg.InstanceRole, _ = strconv.ParseBool(os.Getenv("SIMFLEET_S3_INSTANCE_ROLE")) // anything but a yes leaves it off
		}
		// The variables are for all of AWS, so they yield to a region that an endpoint for S3 names.
		cfg.Region = cmp.Or(*region, s3store.EndpointRegion(cfg.Endpoint), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
		if cfg.Region == "" && !cfg.HasStaticKeys() {
			cfg.Region = s3store.ProfileRegion()
		}
		cfg.Region = cmp.Or(cfg.Region, s3store.DefaultRegion)
		cfg.Endpoint = cmp.Or(cfg.Endpoint, s3store.AmazonEndpoint(cfg.Region))
		return cfg
	}
}
