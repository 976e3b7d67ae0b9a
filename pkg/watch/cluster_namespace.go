package watch

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const namespacePoll = 5 * time.Second

// getNamespace reads one Namespace, which a Role inside it can allow. To watch it would take a ClusterRole.
func (api *apiServer) getNamespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return api.clients.Core.Namespaces().Get(ctx, name, metav1.GetOptions{})
}

// isHidden reports an answer that something is absent or forbidden.
func isHidden(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}

// pollNamespace keeps one Namespace current in the store until ctx ends. It calls known once it has an answer, or ends.
func (api *apiServer) pollNamespace(ctx context.Context, name string, s *store, known func()) {
	defer known()
	warned := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ns, err := api.getNamespace(ctx, name)
		switch {
		case err == nil:
			s.reset(0, convertNamespace(ns))
		case apierrors.IsNotFound(err):
			s.reset(0)
			err = nil
		case apierrors.IsForbidden(err):
			// An API server that is starting forbids everything for a moment, so what is known stays.
			if !warned {
				slog.WarnContext(ctx, "a namespace's labels are unknown; grant get on it", "namespace", name, "error", err)
				warned = true
			}
			err = nil
		}
		if err == nil {
			known()
		}
		api.outage.note(ctx, "namespace "+name, err)
	}, namespacePoll)
}
