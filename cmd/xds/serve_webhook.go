package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	registration "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/routeset/xds/pkg/inject"
)

type webhookFlags struct {
	address, configuration string
	sidecar                sidecarFlags
}

func (f *webhookFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "webhook-address", "", "where the API server asks for sidecars to be injected; needs TLS (default off)")
	flags.StringVar(&f.configuration, "webhook-configuration", "", "the MutatingWebhookConfiguration whose caBundle to keep current")
	f.sidecar.addFlags(flags, "inject-")
}

func (f *webhookFlags) setUp(_ context.Context, s *server) error {
	secure := s.security.serverTLS()
	switch {
	case f.configuration != "" && (f.address == "" || s.cluster == nil):
		return errors.New("--webhook-configuration needs --webhook-address and a cluster")
	case f.address == "":
		return nil
	case secure == nil:
		return errors.New("--webhook-address needs TLS, as the API server calls no webhook without it; see --tls-cert")
	}
	if err := f.sidecar.check(); err != nil {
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
