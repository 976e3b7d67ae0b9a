package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/routeset/xds/internal/server/status"
)

// reportingFlags say what a server writes to its cluster.
type reportingFlags struct {
	namespace, name string
	leaseDuration   time.Duration
	readOnly        bool
}

func (f *reportingFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.namespace, "lease-namespace", "",
		"where the replicas keep their Leases (default $POD_NAMESPACE, else the kubeconfig's namespace)")
	flags.StringVar(&f.name, "replica-name", "", "this replica's own name (default $POD_NAME, else the host name and a random part)")
	flags.DurationVar(&f.leaseDuration, "lease-duration", 15*time.Second, "how long a silent replica still leads, and holds back Programmed")
	flags.BoolVar(&f.readOnly, "read-only", false, "write nothing to the cluster: no status, Events, Services or Leases")
}

func (f *reportingFlags) setUp(ctx context.Context, s *server) error {
	if s.cluster == nil || f.readOnly {
		return nil
	}
	if f.leaseDuration < 2*time.Second || f.leaseDuration > time.Hour || f.leaseDuration%time.Second != 0 {
		return errors.New("--lease-duration must be whole seconds, from 2s to 1h")
	}
	namespace, err := f.leaseNamespace(&s.input)
	if err != nil {
		return err
	}
	name, err := f.replicaName()
	if err != nil {
		return err
	}
	reporter, err := status.New(status.Options{
		Config: s.cluster, Namespace: namespace, Name: name, LeaseDuration: f.leaseDuration, Proxies: s.ads.Select, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.metrics.MustRegister(reporter.Metrics())
	reporter.Join(ctx)
	s.observers, s.tasks = append(s.observers, reporter.Observe), append(s.tasks, reporter.Run)
	s.grpcOptions = append(s.grpcOptions, grpc.ChainStreamInterceptor(reporter.Intercept))
	return nil
}

func (f *reportingFlags) leaseNamespace(in *input) (namespace string, err error) {
	namespace = cmp.Or(f.namespace, os.Getenv("POD_NAMESPACE"))
	if namespace == "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = in.kubeconfig
		overrides := &clientcmd.ConfigOverrides{CurrentContext: in.kubeContext}
		namespace, _, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).Namespace()
	}
	if err == nil && len(validation.IsDNS1123Label(namespace)) > 0 {
		err = fmt.Errorf("--lease-namespace %q is not a DNS label", namespace)
	}
	return namespace, err
}

func (f *reportingFlags) replicaName() (string, error) {
	name := cmp.Or(f.name, os.Getenv("POD_NAME"))
	if name == "" {
		host, err := os.Hostname()
		host, _, _ = strings.Cut(strings.ToLower(host), ".")
		if err != nil || len(validation.IsDNS1123Label(host)) > 0 {
			host = "xds"
		}
		name = host + "-" + rand.String(5)
	}
	if len(name) > status.MaxNameLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("--replica-name %q is not a lower-case DNS name of at most %d characters", name, status.MaxNameLength)
	}
	return name, nil
}
