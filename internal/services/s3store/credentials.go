package s3store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// ErrNoKeys means that neither the Config nor the environment names a source of keys.
var ErrNoKeys = errors.New("there are no keys for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, " +
	"or AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN, or on EC2 give --s3-instance-role")

const (
	// keysTimeout bounds the wait for STS, the metadata service or a profile's process.
	keysTimeout = 10 * time.Second
	// reloadPause is the least time between two lookups of the keys that S3's refusals cause.
	reloadPause = 5 * time.Second
)

// keySource gives the keys that sign requests. The AWS SDK finds them, and renews temporary
// ones before they expire. It reads a profile only once, so a refusal by S3 makes it start afresh.
type keySource struct {
	// find is nil for the static keys of a Config.
	find func() (aws.CredentialsProvider, error)

	mu       sync.Mutex
	provider aws.CredentialsProvider
	refused  bool
	reloaded time.Time
}

// newKeySource makes no request. options are for the AWS SDK.
func newKeySource(cfg Config, options ...func(*config.LoadOptions) error) (*keySource, error) {
	if cfg.HasStaticKeys() {
		if cfg.AccessKey == "" || cfg.SecretKey == "" {
			return nil, errors.New("there are no keys for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not only one of them")
		}
		keys := aws.Credentials{AccessKeyID: cfg.AccessKey, SecretAccessKey: cfg.SecretKey, SessionToken: cfg.SessionToken}
		return &keySource{provider: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil })}, nil
	}
	find := func() (aws.CredentialsProvider, error) { return findKeys(cfg, options) }
	provider, err := find()
	if err != nil {
		return nil, err
	}
	return &keySource{find: find, provider: provider}, nil
}

// findKeys returns the first source of keys in the AWS SDK's usual order.
func findKeys(cfg Config, options []func(*config.LoadOptions) error) (aws.CredentialsProvider, error) {
	shared, err := loadAWSConfig(append(options, config.WithRegion(cfg.Region))...)
	if err != nil {
		return nil, err
	}
	// The SDK's last resorts are the metadata addresses of a container and of an instance.
	if chain, ok := shared.Credentials.(aws.CredentialProviderSource); ok && (cfg.InstanceRole || !slices.ContainsFunc(chain.ProviderSources(), isMetadataService)) {
		return shared.Credentials, nil
	}
	return nil, ErrNoKeys
}

func isMetadataService(source aws.CredentialSource) bool {
	return source == aws.CredentialSourceIMDS || source == aws.CredentialSourceHTTP
}

// loadAWSConfig reads the AWS_* variables and the shared files. It makes no request.
func loadAWSConfig(options ...func(*config.LoadOptions) error) (aws.Config, error) {
	shared, err := config.LoadDefaultConfig(context.Background(), append([]func(*config.LoadOptions) error{
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(keysTimeout)),
		// A profile could choose the mode "auto", which asks the metadata service for the region.
		config.WithDefaultsMode(aws.DefaultsModeLegacy),
	}, options...)...)
	if err != nil {
		return shared, fmt.Errorf("find the keys for S3: %w", err)
	}
	return shared, nil
}

// ProfileRegion returns the region of the AWS profile in use, or "".
func ProfileRegion() string {
	shared, _ := loadAWSConfig(config.WithEC2IMDSClientEnableState(imds.ClientDisabled)) // Open reports the error
	return shared.Region
}

// get returns the present keys. They are never empty, so no request is anonymous.
func (k *keySource) get(ctx context.Context) (aws.Credentials, error) {
	if k.find != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, keysTimeout)
		defer cancel()
	}
	k.mu.Lock()
	provider, reload := k.provider, k.refused && time.Since(k.reloaded) >= reloadPause
	if reload {
		k.refused, k.reloaded = false, time.Now()
	}
	k.mu.Unlock()
	if reload {
		if keys, ok := k.reload(ctx); ok {
			return keys, nil
		}
	}
	return retrieve(ctx, provider)
}

// reload looks the keys up again. It keeps the old source unless the new one works,
// since a refusal may have had another cause than the keys.
func (k *keySource) reload(ctx context.Context) (aws.Credentials, bool) {
	provider, err := k.find()
	if err != nil {
		return aws.Credentials{}, false
	}
	keys, err := retrieve(ctx, provider)
	if err != nil {
		return aws.Credentials{}, false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.provider = provider
	return keys, true
}

func retrieve(ctx context.Context, provider aws.CredentialsProvider) (aws.Credentials, error) {
	keys, err := provider.Retrieve(ctx)
	if err != nil {
		return keys, fmt.Errorf("get the keys: %w", err)
	}
	if !keys.HasKeys() {
		return keys, ErrNoKeys
	}
	return keys, nil
}

// recordRefusal notes that S3 has refused a request, perhaps for its keys.
func (k *keySource) recordRefusal() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.refused = k.find != nil
}

// minioKeys lets minio-go sign with a keySource.
type minioKeys struct{ source *keySource }

func (m minioKeys) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	ctx := context.Background()
	if cc != nil && cc.Context != nil {
		ctx = cc.Context
	}
	keys, err := m.source.get(ctx)
	return credentials.Value{
		AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, SignerType: credentials.SignatureV4,
	}, err
}

func (m minioKeys) Retrieve() (credentials.Value, error) { return m.RetrieveWithCredContext(nil) }

// IsExpired makes minio-go ask each time for keys that can change. The SDK caches them.
func (m minioKeys) IsExpired() bool { return m.source.find != nil }
