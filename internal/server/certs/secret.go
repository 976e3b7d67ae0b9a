package certs

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/routeset/xds/internal/kube"
)

const (
	// BundleName is the ConfigMap, beside the Secret, that holds what clients must trust.
	BundleName = "xds-ca"
	// BundleKey is where the ConfigMap and the Secret hold it.
	BundleKey = "ca.crt"

	caKeysKey   = "ca.key"
	loadTimeout = 20 * time.Second
)

// Secret is a Source that makes and renews an authority and a serving certificate in a Secret.
// Replicas need no leader: the API server takes one write, and the others read it.
type Secret struct {
	Client          corev1client.CoreV1Interface
	Namespace, Name string
	// Names are the DNS names and addresses that the certificate must be valid for.
	Names []string

	last material
}

// Load implements Source.
func (s *Secret) Load(ctx context.Context, into *Store) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	if err := retry.OnError(retry.DefaultRetry, kube.LostRace, func() error { return s.renew(ctx) }); err != nil {
		return explain(err, "Secret", s.Namespace, s.Name)
	}
	if err := into.serve([]byte(s.last.cert), []byte(s.last.key), []byte(s.last.caCerts)); err != nil {
		return explain(err, "Secret", s.Namespace, s.Name)
	}
	err := retry.OnError(retry.DefaultRetry, kube.LostRace, func() error { return s.publish(ctx) })
	return explain(err, "ConfigMap", s.Namespace, BundleName)
}

func explain(err error, kind, namespace, name string) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("no permission to keep the %s %s/%s (%w); grant get, create and update", kind, namespace, name, err)
	}
	return fmt.Errorf("%s %s/%s: %w", kind, namespace, name, err)
}

func (s *Secret) renew(ctx context.Context) error {
	secrets := s.Client.Secrets(s.Namespace)
	secret, err := secrets.Get(ctx, s.Name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	var stored material
	switch {
	case missing:
		// A new authority would lock every running proxy out, so a deleted Secret comes back as it was.
		secret, stored = &corev1.Secret{ObjectMeta: ownMeta(s.Name)}, s.last
	case err != nil:
		return err
	case secret.Type != corev1.SecretTypeOpaque:
		return fmt.Errorf("its type is %s, so it is someone else's; mount it and use --tls-cert and --tls-key", secret.Type)
	default:
		stored = materialOf(secret)
	}
	next, err := stored.renew(s.Names, time.Now())
	if err != nil {
		return err
	}
	secret.StringData = map[string]string{
		BundleKey:               next.caCerts,
		caKeysKey:               next.caKeys,
		corev1.TLSCertKey:       next.cert,
		corev1.TLSPrivateKeyKey: next.key,
	}
	if missing {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else if next != stored {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err == nil {
		s.last = next
	}
	return err
}

func materialOf(secret *corev1.Secret) material {
	return material{
		caCerts: string(secret.Data[BundleKey]), caKeys: string(secret.Data[caKeysKey]),
		cert: string(secret.Data[corev1.TLSCertKey]), key: string(secret.Data[corev1.TLSPrivateKeyKey]),
	}
}

func (s *Secret) publish(ctx context.Context) error {
	configMaps, data := s.Client.ConfigMaps(s.Namespace), map[string]string{BundleKey: s.last.caCerts}
	found, err := configMaps.Get(ctx, BundleName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: ownMeta(BundleName), Data: data}, metav1.CreateOptions{})
	case err == nil && found.Data[BundleKey] != s.last.caCerts:
		found.Data = data
		_, err = configMaps.Update(ctx, found, metav1.UpdateOptions{})
	}
	return err
}

func ownMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "xds"}}
}
