package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routeset/xds/internal/testing/testbed"
)

// suite is one file of testdata. Its objects live in the namespace that is named like the file.
type suite struct {
	// Backends, written SERVICE[:REVISION][#INSTANCE], each get an endpoint of a Service with the port http:80.
	Backends []string `json:"backends"`
	// Objects are further manifests. In them ${NAME} starts a backend of that name and stands for its IP.
	// Its port is 8080. Nothing listens at ${refused}.
	Objects string      `json:"objects"`
	Cases   []routeCase `json:"cases"`

	namespace string
	manifests string
}

// routeCase is a host and what requests to it must meet.
type routeCase struct {
	// Host names the case, and its RouteSet if it has routes or a policy.
	Host   string          `json:"host"`
	Routes json.RawMessage `json:"routes,omitempty"`
	Policy json.RawMessage `json:"policy,omitempty"`
	Probes []probe         `json:"requests"`
}

// probe is a request with what must come of it.
type probe struct {
	// URL is a whole URL, or the part after the case's host: [:PORT]/PATH.
	URL string `json:"url"`
	// From is the calling workload. The default is outside/client.
	From     string   `json:"from"`
	Method   string   `json:"method"`
	Send     []string `json:"send"` // header lines; testbed.Backend documents those that steer it
	BodySize int      `json:"bodySize"`
	Absolute bool     `json:"absolute"`
	HTTP2    bool     `json:"http2"`
	// Socket asks for a WebSocket, and after status 101 and this many milliseconds talks over it.
	Socket *int `json:"socket"`

	// Status defaults to 200.
	Status int `json:"status"`
	// To is the backend that answers, without its instance.
	To string `json:"to"`
	// OldestTo replaces To where the oldest Envoy is known to differ.
	OldestTo string `json:"oldestTo"`
	// Path, Host, Proto and Sees are what that backend sees. Repeated headers are joined by commas; null means absent.
	Path  string             `json:"path"`
	Host  string             `json:"host"`
	Proto string             `json:"proto"`
	Sees  map[string]*string `json:"sees"`
	// Gets and Body are what the caller gets.
	Gets map[string]*string `json:"gets"`
	Body *string            `json:"body"`
	// Tries counts the calls that reach a backend, mirrors aside. With Spread, each reaches another one.
	Tries  *int `json:"tries"`
	Spread bool `json:"spread"`
	// Mirrored lists the backends that get a copy.
	Mirrored *[]string `json:"mirrored"`
	// MinMillis is the least that the answer takes.
	MinMillis int `json:"minMillis"`
	// Shares repeats the request, and gives the percentage for each backend, or status where it is not 200.
	Shares map[string]float64 `json:"shares"`
}

// loadSuites reads testdata and starts its backends.
func loadSuites(t *testing.T) []suite {
	t.Helper()
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	suites := make([]suite, len(files))
	for i, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		s := &suites[i]
		require.NoError(t, yaml.UnmarshalStrict(text, s), file)
		s.namespace = strings.TrimSuffix(filepath.Base(file), ".yaml")
		s.manifests = s.startBackends(t) + s.routeSets(t)
	}
	return suites
}

// startBackends returns the manifests that name them.
func (s *suite) startBackends(t *testing.T) string {
	t.Helper()
	started := map[string]*testbed.Backend{}
	start := func(name string) *testbed.Backend {
		if started[name] == nil {
			started[name] = testbed.StartBackend(t, s.namespace+"/"+name)
		}
		return started[name]
	}
	var listed []*testbed.Backend
	for _, name := range s.Backends {
		listed = append(listed, start(name))
	}
	return testbed.MeshYAML(listed...) + "---\n" + os.Expand(s.Objects, func(name string) string {
		if name == "refused" {
			return testbed.BackendIP(t).String()
		}
		return start(name).Addr.Addr().String()
	})
}

func (s *suite) routeSets(t *testing.T) string {
	t.Helper()
	var out strings.Builder
	for _, c := range s.Cases {
		require.NotEmpty(t, c.Probes, "%s/%s has no requests", s.namespace, c.Host)
		if c.Routes == nil && c.Policy == nil {
			continue
		}
		spec, err := json.Marshal(struct {
			Routes json.RawMessage `json:"routes,omitempty"`
			Policy json.RawMessage `json:"policy,omitempty"`
		}{c.Routes, c.Policy})
		require.NoError(t, err)
		out.WriteString(testbed.RouteSetYAML(s.namespace+"/"+c.Host, string(spec)))
	}
	return out.String()
}

// callers returns the workloads that send the suites' requests.
func callers(suites []suite) []string {
	var all []string
	for _, s := range suites {
		for _, c := range s.Cases {
			for _, p := range c.Probes {
				all = append(all, p.caller())
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
