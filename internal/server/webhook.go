package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/routeset/xds/internal/sidecar/inject"
)

// WebhookOptions set up the webhook that injects sidecars.
type WebhookOptions struct {
	// Address is where the API server calls it. Empty turns it off.
	Address string
	// Configuration, if set, names the MutatingWebhookConfiguration whose caBundle is kept current.
	Configuration string
	// Sidecar is what is injected. The server fills in CA, Mesh, MeshDisabled and ServerIP.
	Sidecar inject.Config
}

func (s *server) setUpWebhook(ctx context.Context) error {
	o := s.Webhook
	switch {
	case o.Configuration != "" && (o.Address == "" || s.Cluster == nil):
		return errors.New("--webhook-configuration needs --webhook-address and a cluster")
	case o.Address == "":
		return nil
	case s.certificates == nil:
		return errors.New("--webhook-address needs TLS, as the API server calls no webhook without it; see --tls-cert")
	case o.Sidecar.Image == "":
		return errors.New("--webhook-address needs --inject-image, with your build of the Dockerfile")
	}
	if err := o.Sidecar.CheckFlags("inject-"); err != nil {
		return err
	}
	if err := s.followServerIP(ctx); err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", o.Address, s.certificates.ServerTLS())
	if err != nil {
		return fmt.Errorf("--webhook-address: %w", err)
	}
	s.serveListener(listener, inject.Webhook(func() (inject.Config, error) {
		snapshot := s.snapshot()
		if snapshot == nil {
			return inject.Config{}, errors.New("the server has not read the cluster's Stacks yet")
		}
		config := o.Sidecar
		config.CA, config.Mesh, config.MeshDisabled = s.certificates.Bundle(), snapshot.Model.Options, s.pipeline.Stacks.MeshDisabled
		if ip := s.serviceIP.Load(); ip != nil {
			config.ServerIP = *ip
		}
		return config, nil
	}))
	if o.Configuration == "" {
		return nil
	}
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		inject.KeepBundle(ctx, s.clients.Registration.MutatingWebhookConfigurations(), o.Configuration, s.certificates.Bundle)
		return nil
	})
	return nil
}

// followServerIP reads the cluster IP of the server's Service now, and again for as long as the server runs.
// Without it sidecars still find the server by name, so a failure is only logged.
func (s *server) followServerIP(ctx context.Context) error {
	const period = 10 * time.Second
	service, notAService := s.Webhook.Sidecar.ServerService()
	if s.Cluster == nil || notAService != nil {
		return nil
	}
	reminder := rate.Sometimes{Interval: time.Hour}
	read := func(ctx context.Context) {
		limited, cancel := context.WithTimeout(ctx, period)
		defer cancel()
		ip, err := inject.ClusterIP(limited, s.clients.Core, service)
		if err == nil {
			s.serviceIP.Store(&ip)
		} else if s.serviceIP.Load() == nil && ctx.Err() == nil {
			reminder.Do(func() {
				s.Log.Warn("cannot read the server's Service, so new sidecars need the cluster's DNS", "cause", err)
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
