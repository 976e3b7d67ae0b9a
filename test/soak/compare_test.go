package soak

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

// checkEqualsFresh waits until a proxy holds just what one that starts now is given.
func (s *soak) checkEqualsFresh(c *client) {
	fresh := startClient(s.t, s.plane, c.mode)
	defer fresh.Kill()
	err := testbed.Poll(func() error {
		for _, to := range s.traffic.all() {
			for _, proxy := range []*client{c, fresh} {
				if status := proxy.Get(s.t, to.url).Status; status != http.StatusOK {
					return fmt.Errorf("%s gives %d", to.url, status)
				}
			}
		}
		return compare(configuration(s.t, fresh), configuration(s.t, c))
	})
	if err != nil {
		s.journal.failf("%s differs from a fresh proxy: %v", c.mode, err)
	}
}

// compare names every resource that differs, and shows how the first few do.
func compare(fresh, soaked map[string]string) error {
	var names, diffs []string
	both := maps.Clone(fresh)
	maps.Copy(both, soaked)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		switch {
		case fresh[name] == "":
			names = append(names, "extra "+name)
		case soaked[name] == "":
			names = append(names, "missing "+name)
		case fresh[name] != soaked[name]:
			diff, err := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
				A: difflib.SplitLines(fresh[name]), FromFile: "fresh " + name, B: difflib.SplitLines(soaked[name]), ToFile: "soaked", Context: 3,
			})
			if err != nil {
				return err
			}
			names, diffs = append(names, "changed "+name), append(diffs, diff)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("\n%s\n%.8000s", strings.Join(names, "\n"), strings.Join(diffs, ""))
}

// dump is the part of Envoy's config dump that came from the server, less versions and times.
type dump struct {
	Configs []struct {
		Clusters        []struct{ Cluster json.RawMessage } `json:"dynamic_active_clusters"`
		WarmingClusters []json.RawMessage                   `json:"dynamic_warming_clusters"`
		Listeners       []struct {
			Active  struct{ Listener json.RawMessage } `json:"active_state"`
			Warming json.RawMessage                    `json:"warming_state"`
		} `json:"dynamic_listeners"`
		Routes []struct {
			Table map[string]json.RawMessage `json:"route_config"`
		} `json:"dynamic_route_configs"`
		Endpoints []struct {
			Assignment json.RawMessage `json:"endpoint_config"`
		} `json:"dynamic_endpoint_configs"`
	}
}

// configuration returns the JSON of each of a proxy's resources, by its kind and name.
func configuration(t *testing.T, c *client) map[string]string {
	t.Helper()
	var d dump
	require.NoError(t, json.Unmarshal([]byte(c.ConfigDump(t)), &d))
	_, port, _ := strings.Cut(c.Addr, ":")
	resources, kinds := map[string]string{}, map[string]bool{}
	add := func(kind string, resource json.RawMessage) {
		// Decoding and encoding again sorts the keys of maps.
		var tree any
		require.NoError(t, json.Unmarshal(resource, &tree))
		text, err := json.MarshalIndent(tree, "", " ")
		require.NoError(t, err)
		name := kind
		if fields, isObject := tree.(map[string]any); isObject {
			name = fmt.Sprint(kind, " ", cmp.Or(fields["name"], fields["cluster_name"]))
		}
		// Only the address that a proxy listens on is its own.
		resources[name] += strings.ReplaceAll(string(text), `"port_value": `+port, `"port_value": "its own"`)
		kinds[kind] = true
	}
	for _, config := range d.Configs {
		for _, cluster := range config.Clusters {
			add("cluster", cluster.Cluster)
		}
		for _, cluster := range config.WarmingClusters {
			add("warming cluster", cluster)
		}
		for _, listener := range config.Listeners {
			if listener.Warming != nil {
				add("warming listener", listener.Warming)
			} else {
				add("listener", listener.Active.Listener)
			}
		}
		for _, endpoints := range config.Endpoints {
			add("endpoints", endpoints.Assignment)
		}
		for _, routes := range config.Routes {
			var hosts []json.RawMessage
			require.NoError(t, json.Unmarshal(routes.Table["virtual_hosts"], &hosts))
			delete(routes.Table, "virtual_hosts")
			for _, host := range hosts {
				add("virtual host", host)
			}
			for field, value := range routes.Table {
				add("route table's "+field, value)
			}
		}
	}
	for _, kind := range []string{"cluster", "listener", "endpoints", "virtual host"} {
		require.Contains(t, kinds, kind, "the dump's format has changed")
	}
	return resources
}
