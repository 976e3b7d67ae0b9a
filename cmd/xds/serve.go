package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/internal/server/debug"
	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/watch"
)

const defaultXDSAddress = "127.0.0.1:18000"

// server is `xds serve`: its flags, and the parts that it wires together.
type server struct {
	input
	xdsAddress, debugAddress, probeAddress string
	peers                                  string
	insecure, pprof                        bool
	drain                                  time.Duration
	level                                  slog.Level
	security                               securityFlags
	reporting                              reportingFlags
	webhook                                webhookFlags

	log *slog.Logger
	// cluster is nil when serving files.
	cluster    *rest.Config
	metrics    *prometheus.Registry
	queue      *watch.Queue
	pipeline   *pipeline.Pipeline
	adsOptions ads.Options
	// ads is nil until the security set-up is done.
	ads         *ads.Server
	grpcOptions []grpc.ServerOption
	// observers see each update after it is published.
	observers []func(pipeline.Update)
	// tasks run until their context ends, which is after the streams are drained. An error ends the server.
	tasks   []func(context.Context) error
	refused atomic.Pointer[[]diag.Diagnostic]
}

func newServeCommand() *cobra.Command {
	s := &server{}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve files, which reload when they change, or a cluster to proxies",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	s.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&s.xdsAddress, "xds-address", defaultXDSAddress, "where proxies connect")
	flags.StringVar(&s.debugAddress, "debug-address", "127.0.0.1:18001", "where the page, dumps, probes and metrics are")
	flags.StringVar(&s.probeAddress, "probe-address", "", "where to serve only probes and metrics, on any address (default off)")
	flags.StringVar(&s.peers, "peers", "",
		"HOST:PORT of a Service for the replicas' probe addresses; one that has lost the API server stays ready if all have")
	flags.BoolVar(&s.insecure, "insecure", false, "allow the debug address, and an xDS address without authentication, off loopback")
	flags.BoolVar(&s.pprof, "pprof", false, "serve Go's profiles under /debug/pprof/ at the debug address")
	flags.DurationVar(&s.drain, "drain", 0, "how long to spread the closing of streams over at shutdown")
	flags.DurationVar(&s.adsOptions.AckTimeout, "ack-timeout", time.Minute, "how long a proxy may leave a response unanswered")
	flags.DurationVar(&s.adsOptions.Grace, "cluster-grace", 15*time.Second,
		"how long a cluster outlives its last route, on top of that route's delays and retries")
	flags.TextVar(&s.level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	s.security.addFlags(flags)
	s.reporting.addFlags(flags)
	s.webhook.addFlags(flags)
	return cmd
}

func (s *server) run(cmd *cobra.Command) error {
	s.log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: s.level}))
	slog.SetDefault(s.log)
	klog.SetSlogLogger(s.log)
	if os.Getenv("GOGC") == "" {
		s.tasks = append(s.tasks, paceCollector)
	}
	source, err := s.setUp(cmd)
	if err != nil {
		return err
	}
	xdsListener, err := net.Listen("tcp", s.xdsAddress)
	if err != nil {
		return fmt.Errorf("--xds-address: %w", err)
	}
	defer xdsListener.Close()

	// The signal starts the drain. Everything else goes on until that is over.
	ctx, cancel := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	grpcServer := s.ads.GRPC(s.grpcOptions...)
	group.Go(func() error { return source.Run(ctx, s.queue) })
	group.Go(func() error {
		s.findServiceRanges(ctx)
		s.pipeline.Run(ctx, s.queue, s.observers...)
		return nil
	})
	group.Go(func() error { s.ads.Run(ctx); return nil })
	group.Go(func() error {
		if err := grpcServer.Serve(xdsListener); !errors.Is(err, grpc.ErrServerStopped) {
			return err
		}
		return nil
	})
	for _, task := range s.tasks {
		group.Go(func() error { return task(ctx) })
	}
	select {
	case <-ctx.Done():
	case <-cmd.Context().Done():
		s.log.Info("shutting down", "drain", s.drain)
		// A proxy that lost its stream would try this connection again. GOAWAY sends it elsewhere.
		go grpcServer.GracefulStop()
		s.ads.Drain(ctx, s.drain)
	}
	grpcServer.Stop()
	cancel()
	return group.Wait()
}

// setUp checks the flags and builds every part, starting none.
func (s *server) setUp(cmd *cobra.Command) (watch.Source, error) {
	if !s.insecure && !debug.IsLoopback(s.debugAddress) {
		return nil, fmt.Errorf("--debug-address %s would show the whole mesh to the network; "+
			"keep it on loopback and use --probe-address, or pass --insecure", s.debugAddress)
	}
	if s.adsOptions.Grace < time.Millisecond || s.adsOptions.AckTimeout < time.Millisecond {
		return nil, errors.New("--cluster-grace and --ack-timeout must be at least 1ms")
	}
	if _, _, err := net.SplitHostPort(s.peers); s.peers != "" && err != nil {
		return nil, fmt.Errorf("--peers: %w", err)
	}
	options, err := s.meshOptions()
	if err != nil {
		return nil, err
	}
	source, err := s.source(cmd)
	if err != nil {
		return nil, err
	}
	options.Gateway.Checked = true
	s.options = options
	s.metrics = prometheus.NewRegistry()
	s.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.pipeline = pipeline.New(options, s.fromCluster())
	s.adsOptions.Log, s.adsOptions.Metrics = s.log, s.metrics
	s.queue = watch.NewQueue()
	s.adsOptions.Sync, s.adsOptions.Stale = s.queue.Sync, s.queue.Stale
	s.observers = append(s.observers, s.publish)
	if err := s.security.setUp(cmd.Context(), s); err != nil {
		return nil, err
	}
	s.ads = ads.NewServer(s.adsOptions)
	if err := errors.Join(s.reporting.setUp(cmd.Context(), s), s.webhook.setUp(cmd.Context(), s)); err != nil {
		return nil, err
	}
	endpoint := s.debugEndpoint()
	if s.probeAddress != "" {
		if err := s.serveHTTP("--probe-address", s.probeAddress, endpoint.Probes()); err != nil {
			return nil, err
		}
	}
	return source, s.serveHTTP("--debug-address", s.debugAddress, endpoint.Handler())
}

func (s *server) source(cmd *cobra.Command) (watch.Source, error) {
	var err error
	if s.fromCluster() {
		s.cluster, err = s.restConfig()
		return s.clusterSource(s.cluster), err
	}
	options, err := s.manifestOptions(cmd)
	return watch.Files{Paths: s.paths, Options: options, Log: s.log, Refused: func(found []diag.Diagnostic) { s.refused.Store(&found) }}, err
}

// findServiceRanges asks the cluster for its ranges, if all of it is read and no flag gave them.
// It outlasts an API server that is down, or replicas that started at different times would differ.
func (s *server) findServiceRanges(ctx context.Context) {
	for s.fromCluster() && len(s.namespaces)+len(s.ranges) == 0 && ctx.Err() == nil {
		ranges, err := s.clusterSource(s.cluster).ServiceRanges(ctx)
		switch {
		case err == nil:
			s.options.ServiceRanges = ranges
			s.pipeline.Configure(s.options)
			return
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
			s.log.Warn("capturing proxies will be sent every cluster IP; --service-cidr avoids that", "cause", err)
			return
		}
		s.log.Debug("waiting for the service ranges", "cause", err)
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// snapshot returns the newest snapshot, or nil.
func (s *server) snapshot() *cache.Snapshot { return s.ads.Snapshot() }

func (s *server) publish(u pipeline.Update) {
	first := s.snapshot() == nil
	s.ads.Publish(u.Snapshot)
	if first {
		s.log.Info("ready", "hosts", u.Snapshot.HostCount(), "xds", s.xdsAddress, "debug", "http://"+s.debugAddress)
	}
	if slices.ContainsFunc(u.Changes, func(c object.Change) bool { return c.Kind == object.Secret }) {
		for _, d := range u.Snapshot.Model.CertificateErrors() {
			s.log.Warn(d.String())
		}
	}
	for _, id := range u.Changed.Hosts {
		if h := u.Snapshot.Model.Host(id); h != nil {
			for _, d := range h.Diagnostics {
				s.log.Warn(d.String())
			}
		}
	}
}

// serveHTTP binds an address now and serves it as a task.
func (s *server) serveHTTP(flag, address string, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	s.serveListener(listener, handler)
	return nil
}

func (s *server) serveListener(listener net.Listener, handler http.Handler) {
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
		defer context.AfterFunc(ctx, func() { server.Close() })()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
}
