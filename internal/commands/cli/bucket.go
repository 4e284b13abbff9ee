package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

// bucketFlags returns a function that gives the bucket once the flags are parsed.
func bucketFlags(cmd *cobra.Command) func() s3store.Config {
	endpoint := cmd.Flags().String("s3-endpoint", "", "the S3 server's `URL` (default $AWS_ENDPOINT_URL, else Amazon's in the region)")
	region := cmd.Flags().String("s3-region", "", "the bucket's `region` (default $AWS_REGION, else us-east-1)")
	bucket := cmd.Flags().String("bucket", "", "the bucket's `name`; it is created if need be (default $SIMFLEET_BUCKET, else simfleet)")
	return func() s3store.Config {
		cfg := s3store.Config{
			Region:       cmp.Or(*region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
			Bucket:       cmp.Or(*bucket, os.Getenv("SIMFLEET_BUCKET"), "simfleet"),
			AccessKey:    os.Getenv("AWS_ACCESS_KEY_ID"),
			SecretKey:    os.Getenv("AWS_SECRET_ACCESS_KEY"),
			SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
		}
		cfg.Endpoint = cmp.Or(*endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3."+cfg.Region+".amazonaws.com")
		return cfg
	}
}
