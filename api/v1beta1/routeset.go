package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RouteSet holds the ordered rules for one host name.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=ResolvedRefs,type=string,JSONPath=`.status.conditions[?(@.type=="ResolvedRefs")].status`
// +kubebuilder:printcolumn:name=BackendsReady,type=string,JSONPath=`.status.conditions[?(@.type=="BackendsReady")].status`
// +kubebuilder:printcolumn:name=Programmed,type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type RouteSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the rules.
	Spec RouteSetSpec `json:"spec,omitzero"`
	// Status says whether the rules are live.
	Status RouteSetStatus `json:"status,omitzero"`
}

// RouteSetList is a list of RouteSets.
//
// +kubebuilder:object:root=true
type RouteSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []RouteSet `json:"items"`
}

// RouteSetSpec is what a RouteSet asks for.
type RouteSetSpec struct {
	// Routes are tried in order, and the first that matches takes the request.
	Routes []RouteSpec `json:"routes,omitempty" check:"rules"`
	// Policy says how every caller spreads load over the Service named like this RouteSet.
	Policy Policy `json:"policy,omitzero"`

	StackScoped `json:",inline"`
}

// StackScoped records the Rio stack that an object belongs to.
type StackScoped struct {
	// StackName is the Rio stack, as SPACE:STACK.
	StackName string `json:"stackName,omitempty" check:"text"`
	// SpaceName is the Rio space.
	SpaceName string `json:"spaceName,omitempty" check:"text"`
}

// RouteSetStatus says whether a RouteSet is live.
type RouteSetStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Accepted, ResolvedRefs, BackendsReady and Programmed.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Diagnostics are the findings that `xds check` reports for this object.
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
}

// Diagnostic is one finding about an object.
type Diagnostic struct {
	// Code is the stable name of this kind of finding.
	Code string `json:"code"`
	// Level is invalid, error or warning.
	Level string `json:"level"`
	// Field is the path of the field at fault.
	Field string `json:"field,omitempty"`
	// Cause says what is wrong.
	Cause string `json:"cause"`
	// Fix says what to do.
	Fix string `json:"fix,omitempty"`
}

// RouteSpec is one rule: the requests that it takes and what it does with them.
type RouteSpec struct {
	// Name labels the rule in access logs and reports.
	Name string `json:"name,omitempty" check:"label"`
	// Matches are alternatives: the rule takes a request if any of them holds. None means always.
	Matches []Match `json:"matches,omitempty"`
	// To lists the destinations. Omitted, it is the Service named like the RouteSet.
	To []WeightedDestination `json:"to,omitempty" check:",exclusive"`
	// Redirect answers with a redirect. It excludes to and respond.
	Redirect Redirect `json:"redirect,omitzero" check:",exclusive"`
	// Respond answers from the proxy. It excludes to and redirect.
	Respond Response `json:"respond,omitzero" check:",exclusive"`
	// Rewrite changes the path and Host that the backend sees.
	Rewrite Rewrite `json:"rewrite,omitzero"`
	// Websocket set to false answers WebSocket upgrades with 403.
	Websocket *bool `json:"websocket,omitempty" check:"flag"`
	// AddHeaders are NAME=VALUE entries appended to the request.
	AddHeaders []string `json:"addHeaders,omitempty" check:"edit"`
	// RequestHeaders edits the request's headers, before addHeaders.
	RequestHeaders HeaderEdits `json:"requestHeaders,omitzero"`
	// ResponseHeaders edits the response's headers.
	ResponseHeaders HeaderEdits `json:"responseHeaders,omitzero"`
	// CORS answers preflight requests and marks responses for the allowed origins.
	CORS CORS `json:"cors,omitzero"`
	// Sticky keeps requests with the same cookie or header on the same side of a split.
	Sticky HashKey `json:"sticky,omitzero"`

	RouteTraffic `json:",inline"`
}

// RouteTraffic holds the parts of a rule that shape traffic on its way to a backend.
type RouteTraffic struct {
	// Fault delays or aborts some requests.
	Fault Fault `json:"fault,omitzero"`
	// Mirror gets a copy of each request. Its answer is ignored.
	Mirror Destination `json:"mirror,omitzero"`
	// Mirrors are further mirrors, each for a share of the requests.
	Mirrors []Mirror `json:"mirrors,omitempty" check:"mirrors"`
	// TimeoutMillis bounds the time from the end of the request to the end of the response. Omitted means no limit.
	TimeoutMillis int `json:"timeoutMillis,omitempty" check:"millis"`
	// Retry says which failures are tried again.
	Retry Retry `json:"retry,omitzero"`
}

// Match is a set of conditions that must all hold.
type Match struct {
	// Path is compared with the normalized path, without the query.
	Path PathMatch `json:"path,omitzero"`
	// Scheme is that of the connection which the proxy accepted.
	Scheme StringMatch `json:"scheme,omitzero"`
	// Method is the HTTP method. Exact and prefix values are upper-cased.
	Method StringMatch `json:"method,omitzero"`
	// Headers must all match. Names ignore case, and an empty matcher means present.
	Headers map[string]StringMatch `json:"headers,omitempty" check:"header"`
	// NotHeaders must each be absent or not match. An empty matcher means absent.
	NotHeaders map[string]StringMatch `json:"notHeaders,omitempty" check:"header"`
	// Cookies must all match. An empty matcher means present.
	Cookies map[string]StringMatch `json:"cookies,omitempty" check:"cookie"`
	// Query parameters must all match, as sent. An empty matcher means present.
	Query map[string]StringMatch `json:"query,omitempty" check:"parameter"`
	// Port is the port that the caller addressed.
	Port int `json:"port,omitempty" check:"port"`
	// From is the calling workload. It steers traffic and is not access control.
	From ServiceSource `json:"from,omitzero"`
}

// StringMatch compares a value. Set one field.
type StringMatch struct {
	// Exact is the whole value.
	Exact *string `json:"exact,omitempty" check:"value,exclusive"`
	// Prefix is the start of the value.
	Prefix *string `json:"prefix,omitempty" check:"value,exclusive"`
	// Regexp is an RE2 pattern that covers the whole value, matched on bytes.
	Regexp *string `json:"regexp,omitempty" check:"regexp,exclusive"`
}

// PathMatch compares a path. Set one field.
type PathMatch struct {
	StringMatch `json:",inline" check:"path"`

	// SegmentPrefix is a prefix of whole segments: /foo takes /foo and /foo/bar but not /foobar.
	SegmentPrefix *string `json:"segmentPrefix,omitempty" check:"path,exclusive"`
}

// ServiceSource names calling workloads. Each field that is set must agree.
type ServiceSource struct {
	// Service is a Service that selects the caller, or the caller's app label.
	Service string `json:"service,omitempty" check:"name"`
	// Stack is the caller's namespace. With service set, it defaults to the RouteSet's.
	Stack string `json:"stack,omitempty" check:"name"`
	// Revision is the caller's revision.
	Revision string `json:"revision,omitempty" check:"label"`
}

// Destination names a port of a service, or of one revision of it.
type Destination struct {
	// Service is a Service or Rio Service. Omitted, it is the one named like the RouteSet.
	Service string `json:"service,omitempty" check:"name"`
	// Stack is the service's namespace. Omitted, it is the RouteSet's.
	Stack string `json:"stack,omitempty" check:"name"`
	// Revision picks the endpoints of one revision. Omitted, it is the service's default route.
	Revision string `json:"revision,omitempty" check:"label"`
	// Port is the Service's port, not the pod's.
	Port int64 `json:"port,omitempty" check:"port"`
}

// WeightedDestination is a destination with its share of the traffic.
type WeightedDestination struct {
	Destination `json:",inline"`

	// Weight is a relative share. Destinations that omit it split what is left of 100.
	Weight *int64 `json:"weight,omitempty" check:"weight"`
	// RequestHeaders edits the headers of this destination's requests, after the rule's edits.
	RequestHeaders HeaderEdits `json:"requestHeaders,omitzero"`
	// ResponseHeaders edits the headers of this destination's responses, after the rule's edits.
	ResponseHeaders HeaderEdits `json:"responseHeaders,omitzero"`
}

// Mirror is a destination for copies of requests.
type Mirror struct {
	Destination `json:",inline"`

	// Percentage of requests that are copied. Omitted means all.
	Percentage *float64 `json:"percentage,omitempty" check:"percentage"`
}

// Redirect says where to send the caller. What it does not replace stays.
type Redirect struct {
	// Host replaces the host and port.
	Host string `json:"host,omitempty" check:"host"`
	// Path replaces the whole path, and the query too if it has one.
	Path string `json:"path,omitempty" check:"location,exclusive"`
	// Prefix replaces the matched prefix of the path, as rewrite.path does. It excludes path.
	Prefix string `json:"prefix,omitempty" check:"target,exclusive"`
	// Scheme replaces the scheme: http or https.
	Scheme string `json:"scheme,omitempty" check:"scheme"`
	// Port replaces the port.
	Port int `json:"port,omitempty" check:"port"`
	// Code is 301, 302, 303, 307 or 308. The default is 301.
	Code int `json:"code,omitempty" check:"redirect"`
}

// Response is an answer that the proxy gives by itself.
type Response struct {
	// Status is the HTTP status, from 200 to 599.
	Status int `json:"status,omitempty" check:"status,required"`
	// Body is sent as it is.
	Body string `json:"body,omitempty" check:"body"`
}

// Rewrite changes what the backend sees. Set at most one of path, fullPath and regexp.
type Rewrite struct {
	// Host replaces the Host header. It does not choose the backend.
	Host string `json:"host,omitempty" check:"host"`
	// Path replaces the matched prefix, or the whole path after an exact or regexp match.
	Path string `json:"path,omitempty" check:"target,exclusive"`
	// FullPath replaces the whole path, whatever matched.
	FullPath string `json:"fullPath,omitempty" check:"full-target,exclusive"`
	// Regexp rewrites the path with captured groups.
	Regexp RegexpRewrite `json:"regexp,omitzero" check:",exclusive"`
}

// RegexpRewrite replaces every match of a pattern in the path.
type RegexpRewrite struct {
	// Pattern is an RE2 pattern. It is not anchored.
	Pattern string `json:"pattern,omitempty" check:"regexp,required"`
	// Substitution is the replacement, in which \1 to \9 stand for groups.
	Substitution string `json:"substitution,omitempty" check:"substitution"`
}

// HeaderEdits changes headers: first remove, then set, then add. Values are plain text.
type HeaderEdits struct {
	// Remove lists header names.
	Remove []string `json:"remove,omitempty" check:"removal"`
	// Set lists NAME=VALUE entries that replace any present value.
	Set []string `json:"set,omitempty" check:"edit"`
	// Add lists NAME=VALUE entries that are appended.
	Add []string `json:"add,omitempty" check:"edit"`
}

// CORS is a cross-origin policy.
type CORS struct {
	// AllowOrigins are compared with the Origin header. The exact value * allows any.
	AllowOrigins []StringMatch `json:"allowOrigins,omitempty" check:",required"`
	// AllowMethods are the methods that a preflight allows.
	AllowMethods []string `json:"allowMethods,omitempty" check:"method"`
	// AllowHeaders are the request headers that a preflight allows.
	AllowHeaders []string `json:"allowHeaders,omitempty" check:"header"`
	// ExposeHeaders are the response headers that scripts may read.
	ExposeHeaders []string `json:"exposeHeaders,omitempty" check:"header"`
	// MaxAgeSeconds is how long a browser may keep a preflight's answer.
	MaxAgeSeconds int `json:"maxAgeSeconds,omitempty" check:"count"`
	// AllowCredentials lets scripts send cookies.
	AllowCredentials bool `json:"allowCredentials,omitempty" check:"flag"`
}

// HashKey names the part of a request that tells users apart. Set one field.
type HashKey struct {
	// Cookie is the name of a cookie. The proxy sets a session cookie if the request has none.
	Cookie string `json:"cookie,omitempty" check:"cookie,exclusive"`
	// Header is the name of a header. A request without it is placed at random.
	Header string `json:"header,omitempty" check:"header,exclusive"`
}

// Fault delays or aborts a share of the requests, before any retry or timeout.
type Fault struct {
	// Percentage of requests that get the delay, and that get the abort.
	Percentage int `json:"percentage,omitempty" check:"percentage"`
	// DelayPercentage overrides percentage for the delay.
	DelayPercentage *float64 `json:"delayPercentage,omitempty" check:"percentage"`
	// AbortPercentage overrides percentage for the abort.
	AbortPercentage *float64 `json:"abortPercentage,omitempty" check:"percentage"`
	// DelayMillis is the length of the delay.
	DelayMillis int `json:"delayMillis,omitempty" check:"delay"`
	// Abort is the answer that an aborted request gets.
	Abort Abort `json:"abort,omitzero"`
}

// Abort is an injected failure. Set one field.
type Abort struct {
	// HTTPStatus is a status from 200 to 599.
	HTTPStatus int `json:"httpStatus,omitempty" check:"status,exclusive"`
	// HTTP2Status is an RFC 9113 error name. It acts as the gRPC status that such a reset maps to.
	HTTP2Status string `json:"http2Status,omitempty" check:"http2-error,exclusive"`
	// GRPCStatus is a gRPC status name or number. Other callers get the matching HTTP status.
	GRPCStatus string `json:"grpcStatus,omitempty" check:"grpc-status,exclusive"`
}

// Retry says which failures are tried again.
type Retry struct {
	// Attempts counts the retries after the first try. The default is 2, and 0 turns retries off.
	Attempts *int `json:"attempts,omitempty" check:"attempts"`
	// TimeoutMillis bounds each try.
	TimeoutMillis int `json:"timeoutMillis,omitempty" check:"millis"`
	// Conditions say what to retry for any method: HTTP codes, 5xx, reset and gRPC status names.
	Conditions []string `json:"conditions,omitempty" check:"condition"`
	// Backoff spaces the retries.
	Backoff Backoff `json:"backoff,omitzero"`
}

// Backoff is a random wait before each retry, whose bound doubles each time.
type Backoff struct {
	// BaseMillis bounds the first wait. The default is 25.
	BaseMillis int `json:"baseMillis,omitempty" check:"millis"`
	// MaxMillis bounds every wait. The default is ten times baseMillis.
	MaxMillis int `json:"maxMillis,omitempty" check:"millis"`
}

// Policy says how each proxy spreads load over a service. Limits hold for each proxy, port and revision.
type Policy struct {
	// LoadBalancer is roundRobin (the default), leastRequest or random. It excludes hash.
	LoadBalancer string `json:"loadBalancer,omitempty" check:"balancer,exclusive"`
	// Hash sends requests with the same key to the same endpoint.
	Hash HashKey `json:"hash,omitzero" check:",exclusive"`
	// Limits bound the connections and requests to the service.
	Limits Limits `json:"limits,omitzero"`
	// RetryBudget bounds the retries that are under way at once.
	RetryBudget RetryBudget `json:"retryBudget,omitzero"`
	// Outliers takes failing endpoints out of service for a while.
	Outliers Outliers `json:"outliers,omitzero"`
}

// Limits bound the load on a service. Omitted means no limit.
type Limits struct {
	// MaxConnections bounds the open connections. Further requests wait.
	MaxConnections int `json:"maxConnections,omitempty" check:"count"`
	// MaxPendingRequests bounds the requests that wait for a connection. Further ones get 503.
	MaxPendingRequests int `json:"maxPendingRequests,omitempty" check:"count"`
	// MaxRequests bounds the requests under way. Further ones get 503.
	MaxRequests int `json:"maxRequests,omitempty" check:"count"`
}

// RetryBudget bounds retries as a share of the requests under way.
type RetryBudget struct {
	// Percentage of the requests under way that may be retries. The default is 20.
	Percentage int `json:"percentage,omitempty" check:"percentage"`
	// MinRetries may be under way whatever the percentage. The default is 3.
	MinRetries int `json:"minRetries,omitempty" check:"count"`
}

// Outliers ejects endpoints that keep failing.
type Outliers struct {
	// ConsecutiveErrors is the run of 5xx answers or failed connections that ejects an endpoint. The default is 5.
	ConsecutiveErrors int `json:"consecutiveErrors,omitempty" check:"count"`
	// IntervalMillis is the time between checks for endpoints to bring back. The default is 10000.
	IntervalMillis int `json:"intervalMillis,omitempty" check:"millis"`
	// EjectionMillis is the length of a first ejection. The default is 30000.
	EjectionMillis int `json:"ejectionMillis,omitempty" check:"millis"`
	// MaxEjectionPercentage bounds the share of ejected endpoints. One may always be ejected. The default is 10.
	MaxEjectionPercentage int `json:"maxEjectionPercentage,omitempty" check:"percentage"`
}
