package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	registration "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/routeset/xds/internal/sidecar/inject"
)

type webhookFlags struct {
	address, configuration string
	sidecar                sidecarFlags

	// serverIP is nil until the Service of --inject-server has been read.
	serverIP atomic.Pointer[netip.Addr]
}

func (f *webhookFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "webhook-address", "", "where the API server asks for sidecars to be injected; needs TLS (default off)")
	flags.StringVar(&f.configuration, "webhook-configuration", "", "the MutatingWebhookConfiguration whose caBundle to keep current")
	f.sidecar.addFlags(flags, "inject-")
}

func (f *webhookFlags) setUp(ctx context.Context, s *server) error {
	secure := s.security.serverTLS()
	switch {
	case f.configuration != "" && (f.address == "" || s.cluster == nil):
		return errors.New("--webhook-configuration needs --webhook-address and a cluster")
	case f.address == "":
		return nil
	case secure == nil:
		return errors.New("--webhook-address needs TLS, as the API server calls no webhook without it; see --tls-cert")
	case f.sidecar.Image == "":
		return errors.New("--webhook-address needs --inject-image, with your build of the Dockerfile")
	}
	if err := f.sidecar.check(); err != nil {
		return err
	}
	if err := f.followServerIP(ctx, s); err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", f.address, secure)
	if err != nil {
		return fmt.Errorf("--webhook-address: %w", err)
	}
	s.serveListener(listener, inject.Webhook(func() (inject.Config, error) {
		snapshot := s.snapshot()
		if snapshot == nil {
			return inject.Config{}, errors.New("the server has not read the cluster's Stacks yet")
		}
		config := f.sidecar.Config
		config.CA, config.Mesh, config.MeshDisabled = s.security.caBundle(), snapshot.Model.Options, s.pipeline.Stacks.MeshDisabled
		if ip := f.serverIP.Load(); ip != nil {
			config.ServerIP = *ip
		}
		return config, nil
	}))
	if f.configuration == "" {
		return nil
	}
	client, err := registration.NewForConfig(s.cluster)
	if err != nil {
		return err
	}
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		inject.KeepBundle(ctx, client.MutatingWebhookConfigurations(), f.configuration, s.security.caBundle)
		return nil
	})
	return nil
}

// followServerIP reads the cluster IP of the server's Service now, and again for as long as the server runs.
// Without it sidecars still find the server by name, so a failure is only logged.
func (f *webhookFlags) followServerIP(ctx context.Context, s *server) error {
	const period = 10 * time.Second
	service, notAService := f.sidecar.ServerService()
	if s.cluster == nil || notAService != nil {
		return nil
	}
	client, err := corev1client.NewForConfig(s.cluster)
	if err != nil {
		return err
	}
	reminder := rate.Sometimes{Interval: time.Hour}
	read := func(ctx context.Context) {
		limited, cancel := context.WithTimeout(ctx, period)
		defer cancel()
		ip, err := inject.ClusterIP(limited, client, service)
		if err == nil {
			f.serverIP.Store(&ip)
		} else if f.serverIP.Load() == nil && ctx.Err() == nil {
			reminder.Do(func() {
				s.log.Warn("cannot read the server's Service, so new sidecars need the cluster's DNS", "cause", err)
			})
		}
	}
	read(ctx)
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		wait.UntilWithContext(ctx, read, period)
		return nil
	})
	return nil
}
