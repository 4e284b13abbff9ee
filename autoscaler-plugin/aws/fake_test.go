package aws

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// fake is one group, "pool", with the limits and faults that moto lacks. Tests
// touch its fields only between calls.
type fake struct {
	t   *testing.T
	url string
	mu  sync.Mutex
	log strings.Builder

	group      fakeGroup
	machines   []fakeMachine
	activities []fakeActivity
	actions    []fakeAction

	// calls lists the requests as IAM names them.
	calls []string
	// throttled is how many more times each action is refused.
	throttled map[string]int
	// failing names the scheduled actions that can be neither put nor deleted.
	failing []string
	// before runs ahead of an action, and may answer in its place.
	before map[string]func(http.ResponseWriter) (answered bool)
}

type fakeGroup struct {
	AutoScalingGroupName              string
	MinSize, DesiredCapacity, MaxSize int
	NewInstancesProtectedFromScaleIn  bool
	DesiredCapacityType               string        `xml:",omitempty"`
	Weight                            string        `xml:"MixedInstancesPolicy>LaunchTemplate>Overrides>member>WeightedCapacity"`
	Instances                         []fakeMember  `xml:"Instances>member"`
	Suspended                         []fakeProcess `xml:"SuspendedProcesses>member"`
}

type fakeProcess struct{ ProcessName, SuspensionReason string }

type fakeMember struct {
	ID                   string `xml:"InstanceId"`
	LifecycleState       string
	ProtectedFromScaleIn bool
}

type fakeMachine struct {
	ID       string    `xml:"instanceId"`
	State    string    `xml:"instanceState>name"`
	Launched time.Time `xml:"launchTime"`
}

type fakeActivity struct {
	Description, StatusCode string
	StartTime               time.Time
	EndTime                 *time.Time
}

type fakeAction struct {
	ScheduledActionName string
	StartTime           time.Time
	MinSize             int
	DesiredCapacity     *int
}

type fakeFailure struct{ ScheduledActionName, ErrorCode, ErrorMessage string }

type fakeResult struct {
	XMLName    xml.Name
	Groups     []fakeGroup    `xml:"AutoScalingGroups>member"`
	Activities []fakeActivity `xml:"Activities>member"`
	Actions    []fakeAction   `xml:"ScheduledUpdateGroupActions>member"`
	NotPut     []fakeFailure  `xml:"FailedScheduledUpdateGroupActions>member"`
	NotDeleted []fakeFailure  `xml:"FailedScheduledActions>member"`
	NextToken  string         `xml:",omitempty"`
}

func newFake(t *testing.T) (*fake, *Provider) {
	testenv.AWSKeys(t)
	f := &fake{
		t: t, throttled: map[string]int{}, before: map[string]func(http.ResponseWriter) bool{},
		group: fakeGroup{AutoScalingGroupName: "pool", MaxSize: 100, NewInstancesProtectedFromScaleIn: true},
	}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	p, err := New(t.Context(), Config{Region: "eu-west-1", Endpoint: server.URL, Log: hclog.New(&hclog.LoggerOptions{Output: &f.log})})
	require.NoError(t, err)
	// The provider's own retries, without the seconds between them.
	p.scaling = autoscaling.New(p.scaling.Options(), func(o *autoscaling.Options) {
		o.Retryer = retry.AddWithMaxBackoffDelay(o.Retryer, time.Millisecond)
	})
	p.ec2.options = p.scaling.Options()
	return f, p
}

// launch adds protected instances in service, and desires them.
func (f *fake) launch(ids ...string) {
	for _, id := range ids {
		f.group.Instances = append(f.group.Instances, fakeMember{id, "InService", true})
		f.machines = append(f.machines, fakeMachine{id, "running", time.Now().UTC()})
		f.group.DesiredCapacity++
	}
}

func (f *fake) members() (ids []string) {
	for _, member := range f.group.Instances {
		ids = append(ids, member.ID)
	}
	return ids
}

func (f *fake) remove(id string) {
	f.group.Instances = slices.DeleteFunc(f.group.Instances, func(m fakeMember) bool { return m.ID == id })
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	action, service := r.FormValue("Action"), "autoscaling"
	if r.FormValue("Version") == "2016-11-15" {
		service = "ec2"
	}
	assert.Contains(f.t, r.Header.Get("Authorization"), "/eu-west-1/"+service+"/aws4_request")
	f.calls = append(f.calls, service+":"+action)
	if hook := f.before[action]; hook != nil && hook(w) {
		return
	}
	f.throttled[action]--
	switch throttled := f.throttled[action] >= 0; {
	case throttled && service == "ec2":
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprint(w, "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>")
	case throttled:
		refuse(w, "Throttling", "Rate exceeded")
	case service == "ec2":
		f.describeInstances(w, r.Form)
	default:
		result := fakeResult{XMLName: xml.Name{Local: action + "Result"}}
		if problem := f.scale(action, r.Form, &result); problem != "" {
			refuse(w, "ValidationError", problem)
			return
		}
		body, err := xml.Marshal(result)
		assert.NoError(f.t, err)
		fmt.Fprintf(w, "<%[1]sResponse>%[2]s</%[1]sResponse>", action, body)
	}
}

func refuse(w http.ResponseWriter, code, message string) {
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>", code, message)
}

func (f *fake) describeInstances(w http.ResponseWriter, form url.Values) {
	ids := list(form, "Filter.1.Value.%d")
	assert.NotEmpty(f.t, ids, "that would list the whole account")
	assert.LessOrEqual(f.t, len(ids), 200)
	var response struct {
		XMLName   xml.Name      `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DescribeInstancesResponse"`
		Machines  []fakeMachine `xml:"reservationSet>item>instancesSet>item"`
		NextToken string        `xml:"nextToken,omitempty"`
	}
	response.Machines, response.NextToken = page(form, slices.DeleteFunc(slices.Clone(f.machines), func(m fakeMachine) bool { return !slices.Contains(ids, m.ID) }))
	assert.NoError(f.t, xml.NewEncoder(w).Encode(response))
}

// scale carries out an Auto Scaling action, or says why it is not valid.
func (f *fake) scale(action string, form url.Values, result *fakeResult) (problem string) {
	g := &f.group
	switch action {
	case "DescribeAutoScalingGroups":
		result.Groups = []fakeGroup{*g}
	case "DescribeScalingActivities":
		result.Activities, result.NextToken = page(form, f.activities)
	case "DescribeScheduledActions":
		result.Actions, result.NextToken = page(form, f.actions)
	case "SetDesiredCapacity":
		desired := number(form, "DesiredCapacity")
		if desired < g.MinSize || desired > g.MaxSize {
			return "outside the group's limits"
		}
		g.DesiredCapacity = desired
	case "UpdateAutoScalingGroup":
		assert.Len(f.t, form, 4, "only Action, Version, the name and MinSize")
		if g.MinSize = number(form, "MinSize"); g.MinSize > g.MaxSize {
			return "MinSize is above MaxSize"
		}
		g.DesiredCapacity = max(g.DesiredCapacity, g.MinSize)
	case "SuspendProcesses":
		for _, process := range list(form, "ScalingProcesses.member.%d") {
			g.Suspended = append(g.Suspended, fakeProcess{process, "User suspended"})
		}
	case "SetInstanceProtection":
		ids := list(form, "InstanceIds.member.%d")
		if len(ids) > 50 {
			return "more than 50 instances"
		}
		for _, id := range ids {
			g.Instances[slices.Index(f.members(), id)].ProtectedFromScaleIn = form.Get("ProtectedFromScaleIn") == "true"
		}
	case "TerminateInstanceInAutoScalingGroup":
		if !slices.Contains(f.members(), form.Get("InstanceId")) {
			return "Instance Id not found"
		}
		if form.Get("ShouldDecrementDesiredCapacity") == "true" {
			if g.DesiredCapacity == g.MinSize {
				return "desiredSize equals minSize"
			}
			g.DesiredCapacity--
		}
		f.remove(form.Get("InstanceId"))
	case "BatchDeleteScheduledAction":
		names := list(form, "ScheduledActionNames.member.%d")
		if len(names) > 50 {
			return "more than 50 actions"
		}
		for _, name := range names {
			if slices.Contains(f.failing, name) {
				result.NotDeleted = append(result.NotDeleted, fakeFailure{name, "InternalFailure", "try again"})
				continue
			}
			f.actions = slices.DeleteFunc(f.actions, func(a fakeAction) bool { return a.ScheduledActionName == name })
		}
	case "BatchPutScheduledUpdateGroupAction":
		names := list(form, "ScheduledUpdateGroupActions.member.%d.ScheduledActionName")
		if len(names) > 50 {
			return "more than 50 actions"
		}
		assert.Len(f.t, form, 3+3*len(names), "an action has only a name, a start and MinSize")
		for i, name := range names {
			key := fmt.Sprintf("ScheduledUpdateGroupActions.member.%d.", i+1)
			start, err := time.Parse(time.RFC3339, form.Get(key+"StartTime"))
			assert.NoError(f.t, err)
			if code := f.put(fakeAction{ScheduledActionName: name, StartTime: start, MinSize: number(form, key+"MinSize")}); code != "" {
				result.NotPut = append(result.NotPut, fakeFailure{name, code, "try again"})
			}
		}
	default:
		return "unknown action"
	}
	return ""
}

func (f *fake) put(action fakeAction) (errorCode string) {
	others := slices.DeleteFunc(slices.Clone(f.actions), func(a fakeAction) bool { return a.ScheduledActionName == action.ScheduledActionName })
	switch {
	case slices.Contains(f.failing, action.ScheduledActionName):
		return "InternalFailure"
	case !action.StartTime.After(time.Now()) || action.MinSize > f.group.MaxSize:
		return "ValidationError"
	case slices.ContainsFunc(others, func(a fakeAction) bool { return a.StartTime.Equal(action.StartTime) }):
		return "AlreadyExists"
	case len(others) >= 125:
		return "LimitExceeded"
	}
	f.actions = append(others, action)
	return ""
}

// page serves three items at a time, whatever the request asks for.
func page[T any](form url.Values, all []T) (items []T, next string) {
	from := number(form, "NextToken")
	if from+3 < len(all) {
		return all[from : from+3], strconv.Itoa(from + 3)
	}
	return all[from:], ""
}

func list(form url.Values, key string) (values []string) {
	for i := 1; form.Has(fmt.Sprintf(key, i)); i++ {
		values = append(values, form.Get(fmt.Sprintf(key, i)))
	}
	return values
}

func number(form url.Values, key string) int {
	n, _ := strconv.Atoi(form.Get(key)) // An absent one is 0.
	return n
}

func activity(description, status string, age time.Duration) fakeActivity {
	a := fakeActivity{Description: description, StatusCode: status, StartTime: time.Now().Add(-age).UTC()}
	if !strings.HasSuffix(status, "InService") {
		a.EndTime = sdk.Time(a.StartTime)
	}
	return a
}
