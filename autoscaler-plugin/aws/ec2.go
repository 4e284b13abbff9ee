package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/smithy-go"
	smithytime "github.com/aws/smithy-go/time"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// maxFilterValues is the most values that EC2 takes in the filters of one call.
const maxFilterValues = 200

// ec2Client makes the one EC2 call that we need, DescribeInstances. The SDK's
// client for it has some 700 others, and takes minutes to compile.
type ec2Client struct {
	endpoint string
	// options are the Auto Scaling client's. EC2 calls reuse its credentials, signer,
	// HTTP client and retry policy.
	options autoscaling.Options
}

type ec2Instance struct {
	ID       string    `xml:"instanceId"`
	State    string    `xml:"instanceState>name"`
	Launched time.Time `xml:"launchTime"`
}

func (i ec2Instance) alive() bool { return i.State == "pending" || i.State == "running" }

type ec2Page struct {
	// XMLName makes any other document an error. Otherwise it would decode as an empty
	// list, which means that all instances are gone.
	XMLName   xml.Name      `xml:"DescribeInstancesResponse"`
	Instances []ec2Instance `xml:"reservationSet>item>instancesSet>item"`
	NextToken string        `xml:"nextToken"`
}

func ec2Endpoint(ctx context.Context, configured string, shared sdk.Config) (string, error) {
	if endpoint := cmp.Or(configured, os.Getenv("AWS_ENDPOINT_URL_EC2"), sdk.ToString(shared.BaseEndpoint)); endpoint != "" {
		return endpoint, nil
	}
	// In every AWS partition, the host names of EC2 and Auto Scaling differ only in their first label.
	scaling, err := autoscaling.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, autoscaling.EndpointParameters{Region: &shared.Region})
	if err != nil {
		return "", err
	}
	_, domain, _ := strings.Cut(scaling.URI.Host, ".")
	return "https://ec2." + domain, nil
}

// describe returns those of the instances that EC2 knows, by ID. It names them
// in a filter, because one unknown ID in InstanceId fails the whole call.
func (c ec2Client) describe(ctx context.Context, ids []string) (map[string]ec2Instance, error) {
	known := map[string]ec2Instance{}
	for batch := range slices.Chunk(ids, maxFilterValues) {
		form := url.Values{"Action": {"DescribeInstances"}, "Version": {"2016-11-15"}, "Filter.1.Name": {"instance-id"}}
		for i, id := range batch {
			form.Set(fmt.Sprintf("Filter.1.Value.%d", i+1), id)
		}
		for more := true; more; {
			page, err := c.call(ctx, form.Encode())
			if err != nil {
				return nil, fmt.Errorf("EC2 DescribeInstances: %w", err)
			}
			for _, instance := range page.Instances {
				known[instance.ID] = instance
			}
			form.Set("NextToken", page.NextToken)
			more = page.NextToken != ""
		}
	}
	return known, nil
}

// call makes one request, and retries it as the SDK would.
func (c ec2Client) call(ctx context.Context, body string) (ec2Page, error) {
	retryer := c.options.Retryer
	for attempt := 1; ; attempt++ {
		page, err := c.post(ctx, body)
		if err == nil || attempt >= retryer.MaxAttempts() || !retryer.IsErrorRetryable(err) {
			return page, err
		}
		delay, delayErr := retryer.RetryDelay(attempt, err)
		if delayErr != nil {
			return page, err
		}
		if err := smithytime.SleepWithContext(ctx, delay); err != nil {
			return page, err
		}
	}
}

// post returns errors of the types that the SDK's retryer knows.
func (c ec2Client) post(ctx context.Context, body string) (page ec2Page, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, strings.NewReader(body))
	if err != nil {
		return page, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	credentials, err := c.options.Credentials.Retrieve(ctx)
	if err != nil {
		return page, err
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	if err := c.options.HTTPSignerV4.SignHTTP(ctx, credentials, req, hash, "ec2", c.options.Region, time.Now()); err != nil {
		return page, err
	}
	resp, err := c.options.HTTPClient.Do(req)
	if err != nil {
		return page, &smithyhttp.RequestSendError{Err: err}
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return page, &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: resp}, Err: ec2Error(resp.Body)}
	}
	err = xml.NewDecoder(resp.Body).Decode(&page)
	return page, err
}

func ec2Error(body io.Reader) error {
	var response struct {
		Code    string `xml:"Errors>Error>Code"`
		Message string `xml:"Errors>Error>Message"`
	}
	if err := xml.NewDecoder(body).Decode(&response); err != nil {
		return err
	}
	return &smithy.GenericAPIError{Code: response.Code, Message: response.Message}
}
