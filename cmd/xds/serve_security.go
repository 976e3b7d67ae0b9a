package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	authenticationv1client "k8s.io/client-go/kubernetes/typed/authentication/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/internal/server/auth"
	"github.com/routeset/xds/internal/server/certs"
	"github.com/routeset/xds/internal/server/debug"
	"github.com/routeset/xds/pkg/mesh"
)

// How often certificates are read again.
const (
	fileReload   = time.Second
	secretReload = 5 * time.Second
)

type securityFlags struct {
	files           certs.Files
	secret          string
	names, gateways []string
	clientCA        string

	// store is nil if TLS is off.
	store *certs.Store
}

func (f *securityFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.secret, "tls-secret", "",
		"use TLS, with an authority and a certificate that the server makes and renews in this Secret, as `NAMESPACE/NAME`")
	flags.StringSliceVar(&f.names, "tls-name", nil,
		"a DNS `name` or address of that certificate; repeats (default those of the Service xds beside the Secret)")
	flags.StringVar(&f.files.Cert, "tls-cert", "", "use TLS, with the certificate in this PEM `file`, which reloads")
	flags.StringVar(&f.files.Key, "tls-key", "", "the PEM `file` with the key of --tls-cert")
	flags.StringVar(&f.files.CA, "tls-ca", "",
		"the PEM `file` that injected proxies and the API server are told to trust (default --tls-cert)")
	flags.StringVar(&f.clientCA, "client-ca", "", "accept client certificates from the authorities in this PEM `file`, which reloads")
	flags.StringSliceVar(&f.gateways, "gateway-account", nil,
		"a service account that may act as a gateway and be sent TLS keys, as `NAMESPACE/NAME`; repeats")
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
	if err := f.check(s); err != nil || !f.hasTLS() {
		return err
	}
	f.store = &certs.Store{}
	if err := f.loadServingCertificate(ctx, s); err != nil {
		return err
	}
	if f.clientCA != "" {
		if err := f.follow(ctx, s, certs.ClientCA(f.clientCA), fileReload); err != nil {
			return fmt.Errorf("--client-ca: %w", err)
		}
	}
	// TLS buffers what it reads, and under it gRPC would keep a buffer of its own for each idle connection.
	s.grpcOptions = append(s.grpcOptions, grpc.Creds(auth.Credentials(f.store.MutualTLS())), grpc.ReadBufferSize(0))
	if !f.checksProofs(s) {
		return nil
	}
	a := &auth.Authenticator{Optional: s.insecure}
	for _, text := range f.gateways {
		account, err := parseName("--gateway-account", text)
		if err != nil {
			return err
		}
		a.Gateways = append(a.Gateways, account)
	}
	if s.cluster != nil {
		if err := acceptTokens(ctx, s, a); err != nil {
			return err
		}
	}
	s.grpcOptions, s.adsOptions.Identify = append(s.grpcOptions, a.ServerOptions()...), a.Identify
	return nil
}

func (f *securityFlags) hasTLS() bool { return f.secret != "" || f.files.Cert != "" }

// checksProofs reports whether a proxy has any way to prove itself.
func (f *securityFlags) checksProofs(s *server) bool {
	return f.hasTLS() && (s.cluster != nil || f.clientCA != "")
}

func (f *securityFlags) check(s *server) error {
	const remedy = "in a cluster give --tls-secret; with -f give --tls-cert, --tls-key and --client-ca"
	switch {
	case f.secret != "" && f.files != certs.Files{}:
		return errors.New("give --tls-secret or --tls-cert, not both")
	case f.secret != "" && s.cluster == nil:
		return errors.New("--tls-secret needs a cluster; with -f give --tls-cert and --tls-key")
	case f.secret == "" && f.names != nil:
		return errors.New("--tls-name needs --tls-secret")
	case f.files != certs.Files{} && (f.files.Cert == "" || f.files.Key == ""):
		return errors.New("--tls-cert and --tls-key go together, and --tls-ca needs them")
	case f.clientCA != "" && !f.hasTLS():
		return errors.New("--client-ca needs TLS: give --tls-secret, or --tls-cert and --tls-key")
	case f.checksProofs(s):
		return nil
	case f.gateways != nil:
		return errors.New("--gateway-account needs proxies to prove who they are: " + remedy)
	case !s.insecure && !debug.IsLoopback(s.xdsAddress):
		return fmt.Errorf("--xds-address %s would show the whole mesh to the network; %s; or keep it on loopback, or pass --insecure",
			s.xdsAddress, remedy)
	}
	return nil
}

func (f *securityFlags) loadServingCertificate(ctx context.Context, s *server) error {
	if f.secret == "" {
		if err := f.follow(ctx, s, f.files, fileReload); err != nil {
			return fmt.Errorf("--tls-cert: %w", err)
		}
		return nil
	}
	secret, err := parseName("--tls-secret", f.secret)
	if err != nil {
		return err
	}
	client, err := corev1client.NewForConfig(s.cluster)
	if err != nil {
		return err
	}
	if f.names == nil {
		service := "xds." + secret.Namespace
		f.names = []string{"xds", service, service + ".svc", service + ".svc." + strings.Trim(s.options.ClusterDomain, ".")}
	}
	return f.follow(ctx, s, &certs.Secret{Client: client, Namespace: secret.Namespace, Name: secret.Name, Names: f.names}, secretReload)
}

// follow loads a source now, and again for as long as the server runs.
func (f *securityFlags) follow(ctx context.Context, s *server, source certs.Source, every time.Duration) error {
	s.tasks = append(s.tasks, func(ctx context.Context) error { f.store.Follow(ctx, source, every); return nil })
	return awaitAPIServer(ctx, func(ctx context.Context) error { return source.Load(ctx, f.store) })
}

func acceptTokens(ctx context.Context, s *server, a *auth.Authenticator) error {
	reviews, err := authenticationv1client.NewForConfig(s.cluster)
	if err != nil {
		return err
	}
	nodes, err := metadata.NewForConfig(s.cluster)
	if err != nil {
		return err
	}
	a.Tokens, a.Pods = auth.NewTokens(reviews), auth.NewPods()
	s.observers = append(s.observers, func(u pipeline.Update) { a.Pods.Observe(u.Snapshot.Model, u.Changed) })
	s.tasks = append(s.tasks,
		func(ctx context.Context) error { a.Tokens.Run(ctx); return nil },
		func(ctx context.Context) error { a.Pods.WatchZones(ctx, nodes); return nil })
	return awaitAPIServer(ctx, a.Tokens.Load)
}

// awaitAPIServer repeats a step for as long as it fails for want of an answer.
func awaitAPIServer(ctx context.Context, step func(context.Context) error) error {
	reminder := rate.Sometimes{Interval: time.Minute}
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := step(ctx)
		_, unanswered := errors.AsType[*url.Error](err)
		if !unanswered && !apierrors.IsInternalError(err) && !apierrors.IsServiceUnavailable(err) &&
			!apierrors.IsTooManyRequests(err) && !apierrors.IsTimeout(err) {
			return true, err
		}
		reminder.Do(func() { slog.Warn("waiting for the API server", "cause", err) })
		return false, nil
	})
}

func parseName(flag, text string) (mesh.ID, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return mesh.ID{}, fmt.Errorf("%s %q is not NAMESPACE/NAME", flag, text)
	}
	return mesh.ID{Namespace: namespace, Name: name}, nil
}
