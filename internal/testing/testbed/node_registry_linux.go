package testbed

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

// A node pulls from [PrivateRegistry] only with these credentials. Every other registry is open.
const (
	PrivateRegistry  = "private.example"
	RegistryUser     = "puller"
	RegistryPassword = "open-sesame"
)

var pullPath = regexp.MustCompile(`^/v2/(?:.+/)?([^/]+)/(manifests|blobs)/([^/]+)$`)

// registry mirrors all registries from a folder of OCI layouts.
// The last part of an image's name picks the layout, whatever its registry and tag.
type registry struct{ images string }

// startRegistry returns the registry's URL.
func startRegistry(t T, images string) string {
	listener, err := net.Listen("tcp", FreeAddr(t))
	require.NoError(t, err)
	server := &http.Server{Handler: registry{images}, ReadHeaderTimeout: Patience}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			t.Errorf("the registry: %v", err)
		}
	}()
	t.Cleanup(func() { server.Close() })
	return "http://" + listener.Addr().String()
}

func (g registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// containerd tells a mirror which registry it means.
	user, password, _ := r.BasicAuth()
	if r.URL.Query().Get("ns") == PrivateRegistry && (user != RegistryUser || password != RegistryPassword) {
		w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
		http.Error(w, "this registry needs a pull secret", http.StatusUnauthorized)
		return
	}
	parts := pullPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	layout, kind, digest := filepath.Join(g.images, parts[1]), parts[2], parts[3]
	if kind == "manifests" {
		manifest, err := onlyManifest(layout)
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		digest = manifest.Digest
		w.Header().Set("Content-Type", manifest.MediaType)
	}
	w.Header().Set("Docker-Content-Digest", digest)
	http.ServeFile(w, r, filepath.Join(layout, "blobs", "sha256", strings.TrimPrefix(digest, "sha256:")))
}

type descriptor struct{ MediaType, Digest string }

func onlyManifest(layout string) (descriptor, error) {
	text, err := os.ReadFile(filepath.Join(layout, "index.json"))
	if err != nil {
		return descriptor{}, err
	}
	var index struct{ Manifests [1]descriptor }
	err = json.Unmarshal(text, &index)
	return index.Manifests[0], err
}
