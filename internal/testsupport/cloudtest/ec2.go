// Package cloudtest plays the clouds' part in a notice, on loopback.
package cloudtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The instance that EC2 plays, and the items that it may come to have.
const (
	Instance  = "i-0123456789abcdef0"
	Group     = "simfleet-spot"
	Region    = "eu-west-1"
	RoleKey   = "key-of-the-role"
	Action    = "spot/instance-action"
	Rebalance = "events/recommendations/rebalance"
)

// EC2 is an instance's metadata service, IMDSv2 only, and its Auto Scaling API.
type EC2 struct {
	MetadataAddr, AutoScalingAddr string

	mu       sync.Mutex
	items    map[string]string
	asked    map[string]int
	token    int
	down     bool
	refusals int
	detaches []Detach
}

// Detach is a call of DetachInstances that succeeded.
type Detach struct {
	Form          url.Values
	Authorization string
}

// NewEC2 serves until the test ends.
func NewEC2(t testing.TB) *EC2 {
	e := &EC2{asked: map[string]int{}, items: map[string]string{
		"instance-id": Instance, "placement/region": Region, "iam/security-credentials/": "node",
		"iam/security-credentials/node": fmt.Sprintf(`{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":%q}`,
			RoleKey, time.Now().Add(time.Hour).Format(time.RFC3339)),
	}}
	e.MetadataAddr, e.AutoScalingAddr = Serve(t, e.metadata), Serve(t, e.autoScaling)
	return e
}

// Serve returns the URL of a server that ends with the test.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (e *EC2) locked(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

// Set gives an item a value.
func (e *EC2) Set(item, value string) { e.locked(func() { e.items[item] = value }) }

// Notify announces the instance's end.
func (e *EC2) Notify(deadline time.Time) {
	e.Set(Action, fmt.Sprintf(`{"action": "terminate", "time": %q}`, deadline.UTC().Format(time.RFC3339)))
}

// ExpireTokens makes all tokens so far invalid.
func (e *EC2) ExpireTokens() { e.locked(func() { e.token++ }) }

// SetDown makes the metadata service answer 500, or stop doing so.
func (e *EC2) SetDown(down bool) { e.locked(func() { e.down = down }) }

// Throttle makes Auto Scaling refuse its next calls.
func (e *EC2) Throttle(calls int) { e.locked(func() { e.refusals = calls }) }

// Asked counts the requests for an item that had a valid token.
func (e *EC2) Asked(item string) (n int) {
	e.locked(func() { n = e.asked[item] })
	return n
}

// Detaches lists the calls so far.
func (e *EC2) Detaches() (calls []Detach) {
	e.locked(func() { calls = slices.Clone(e.detaches) })
	return calls
}

func (e *EC2) metadata(w http.ResponseWriter, r *http.Request) {
	const ttlHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	e.mu.Lock()
	defer e.mu.Unlock()
	token := fmt.Sprint("token-", e.token)
	switch {
	case e.down:
		w.WriteHeader(http.StatusInternalServerError)
	case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token" && r.Header.Get(ttlHeader) != "":
		w.Header().Set(ttlHeader, r.Header.Get(ttlHeader))
		fmt.Fprint(w, token)
	case r.Header.Get("X-Aws-Ec2-Metadata-Token") != token:
		w.WriteHeader(http.StatusUnauthorized)
	default:
		item := strings.TrimPrefix(r.URL.Path, "/latest/meta-data/")
		e.asked[item]++
		if value, ok := e.items[item]; ok {
			fmt.Fprint(w, value)
		} else {
			http.NotFound(w, r)
		}
	}
}

func (e *EC2) autoScaling(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	refuse := func(code string) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code></Error></ErrorResponse>", code)
	}
	action, member := r.FormValue("Action"), len(e.detaches) == 0 && r.FormValue("InstanceIds.member.1") == Instance
	var result string
	switch {
	case e.refusals > 0:
		e.refusals--
		refuse("Throttling")
		return
	case action == "DescribeAutoScalingInstances":
		if member {
			result = "<AutoScalingInstances><member><InstanceId>" + Instance + "</InstanceId><AutoScalingGroupName>" + Group +
				"</AutoScalingGroupName><LifecycleState>InService</LifecycleState></member></AutoScalingInstances>"
		}
	case action == "DetachInstances" && member && r.FormValue("AutoScalingGroupName") == Group:
		e.detaches = append(e.detaches, Detach{r.Form, r.Header.Get("Authorization")})
	default:
		refuse("ValidationError")
		return
	}
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, result)
}
