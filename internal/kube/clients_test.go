package kube

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/routeset/xds/api/v1beta1"
)

func TestBuiltInKindsAreReadAsProtobuf(t *testing.T) {
	// The server's refusal says what it was asked for.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		preferred, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
		http.Error(w, r.URL.Path+" as "+preferred, http.StatusInternalServerError)
	}))
	defer server.Close()
	clients, err := NewClients(&rest.Config{Host: server.URL})
	require.NoError(t, err)

	_, err = clients.Coordination.Leases("").List(t.Context(), metav1.ListOptions{})
	require.ErrorContains(t, err, "/apis/coordination.k8s.io/v1/leases as "+runtime.ContentTypeProtobuf)
	for version, want := range map[schema.GroupVersion]string{
		corev1.SchemeGroupVersion:      "/api/v1/things as " + runtime.ContentTypeProtobuf,
		discoveryv1.SchemeGroupVersion: "/apis/discovery.k8s.io/v1/things as " + runtime.ContentTypeProtobuf,
		v1beta1.SchemeGroupVersion:     "/apis/rio.cattle.io/v1beta1/things as " + runtime.ContentTypeJSON,
	} {
		client, err := clients.REST(version, runtime.NewScheme())
		require.NoError(t, err)
		assert.ErrorContains(t, client.Get().Resource("things").Do(t.Context()).Error(), want)
	}
}
