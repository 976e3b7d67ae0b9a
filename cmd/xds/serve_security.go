package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/routeset/xds/pkg/certs"
	"github.com/routeset/xds/pkg/debug"
)

// How often certificates are read again.
const (
	fileReload   = time.Second
	secretReload = 5 * time.Second
)

type securityFlags struct {
	files  certs.Files
	secret string
	names  []string

	// store is nil if TLS is off.
	store *certs.Store
}

func (f *securityFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.secret, "tls-secret", "", "use TLS, with an authority and a certificate that the server makes and renews in this Secret, as `NAMESPACE/NAME`")
	flags.StringSliceVar(&f.names, "tls-name", nil, "a DNS `name` or address of that certificate; repeats (default those of the Service xds beside the Secret)")
	flags.StringVar(&f.files.Cert, "tls-cert", "", "use TLS, with the certificate in this PEM `file`, which reloads")
	flags.StringVar(&f.files.Key, "tls-key", "", "the PEM `file` with the key of --tls-cert")
	flags.StringVar(&f.files.CA, "tls-ca", "", "the PEM `file` that injected proxies and the API server are told to trust (default --tls-cert)")
}

// serverTLS returns a new configuration that presents the newest certificate, or nil if TLS is off.
func (f *securityFlags) serverTLS() *tls.Config {
	if f.store == nil {
		return nil
	}
	return f.store.ServerTLS()
}

// caBundle returns the PEM that clients must trust at present, or nil if TLS is off.
func (f *securityFlags) caBundle() []byte {
	if f.store == nil {
		return nil
	}
	return f.store.Bundle()
}

func (f *securityFlags) setUp(ctx context.Context, s *server) error {
	if !s.insecure && !debug.IsLoopback(s.xdsAddress) {
		return fmt.Errorf("--xds-address %s would show the whole mesh to the network; keep it on loopback, or pass --insecure", s.xdsAddress)
	}
	var source certs.Source = f.files
	switch {
	case f.secret != "":
		namespace, name, _ := strings.Cut(f.secret, "/")
		if s.cluster == nil {
			return errors.New("--tls-secret needs a cluster")
		}
		client, err := corev1client.NewForConfig(s.cluster)
		if err != nil {
			return err
		}
		if f.names == nil {
			f.names = []string{"xds." + namespace + ".svc"}
		}
		source = &certs.Secret{Client: client, Namespace: namespace, Name: name, Names: f.names}
	case f.files.Cert == "":
		return nil
	}
	f.store = &certs.Store{}
	s.tasks = append(s.tasks, func(ctx context.Context) error { f.store.Follow(ctx, source, secretReload); return nil })
	s.grpcOptions = append(s.grpcOptions, grpc.Creds(credentials.NewTLS(f.store.MutualTLS())))
	return source.Load(ctx, f.store)
}
