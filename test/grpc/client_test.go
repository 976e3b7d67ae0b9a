package grpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	_ "google.golang.org/grpc/xds"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/translate"
)

// A gRPC library reads its bootstrap once for a process, so each client is a process:
// testdata/client.py, or this program with goClientVariable set. Its value is the address of an Envoy, or "xds".
const goClientVariable = "XDS_TEST_GRPC_CLIENT"

func TestMain(m *testing.M) {
	if via := os.Getenv(goClientVariable); via != "" {
		runGoClient(via)
		return
	}
	testbed.Isolate()
	m.Run()
}

type call struct {
	Target string `json:"target"`
	Method string `json:"method"`
	// Metadata holds keys and values in turn.
	Metadata []string `json:"metadata"`
}

type outcome struct {
	Code                          codes.Code
	Message, Backend, Try, Reason string
}

// String is the backend that answered OK, or else the status.
func (o outcome) String() string {
	if o.Code == codes.OK {
		return o.Backend
	}
	return o.Code.String()
}

// dial reaches a host through the Envoy at an address, or by itself if that is "xds".
func dial(via, host string) (*grpc.ClientConn, error) {
	plain := grpc.WithTransportCredentials(insecure.NewCredentials())
	if via == "xds" {
		return grpc.NewClient("xds:///"+host, plain)
	}
	return grpc.NewClient("passthrough:///"+via, plain, grpc.WithAuthority(host))
}

func runGoClient(via string) {
	channels, in, out := map[string]*grpc.ClientConn{}, json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var c call
		err := in.Decode(&c)
		if err == nil && channels[c.Target] == nil {
			channels[c.Target], err = dial(via, c.Target)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return
		}
		ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(context.Background(), c.Metadata...), testbed.Patience)
		var trailers metadata.MD
		callErr := channels[c.Target].Invoke(ctx, c.Method, &wrapperspb.StringValue{}, &wrapperspb.StringValue{}, grpc.Trailer(&trailers))
		s := status.Convert(callErr)
		cancel()
		get := func(key string) string { return strings.Join(trailers.Get(key), ",") }
		if out.Encode(outcome{s.Code(), s.Message(), get("backend"), get("try"), get(translate.ReasonHeader)}) != nil {
			return
		}
	}
}

// client is a process that makes one call at a time.
type client struct {
	mu  sync.Mutex
	in  *json.Encoder
	out *json.Decoder
}

// The kinds of client.
const (
	goClient     = "grpc-go"
	pythonClient = "grpcio"
	envoyClient  = "envoy"
)

var proxyless = []string{goClient, pythonClient}

func eachClient(t *testing.T, kinds []string, test func(t *testing.T, kind string)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// startClient starts a client with flags for `xds bootstrap`.
func startClient(t *testing.T, kind string, server *testbed.Server, flags ...string) *client {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self)
	if kind == pythonClient {
		cmd = exec.Command(testbed.GRPCPython.Path(t), "testdata/client.py")
	}
	cmd.Env = append(os.Environ(), "no_proxy=*", "no_grpc_proxy=*")
	if kind == envoyClient {
		cmd.Env = append(cmd.Env, goClientVariable+"="+testbed.StartProxy(t, testbed.ProxyOptions{Server: server.Addr, Flags: flags}).Addr)
	} else {
		file := filepath.Join(t.TempDir(), "bootstrap.json")
		text := testbed.Exec(t, exec.Command(testbed.XDS(t), append([]string{"bootstrap", "--grpc", "--server", server.Addr}, flags...)...))
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		cmd.Env = append(cmd.Env, goClientVariable+"=xds", "GRPC_XDS_BOOTSTRAP="+file, "GRPC_EXPERIMENTAL_XDS_BOOTSTRAP_CALL_CREDS=true")
	}
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()
	})
	return &client{in: json.NewEncoder(in), out: json.NewDecoder(out)}
}

// call makes a call, by default of /shop.Cart/Get.
func (c *client) call(t *testing.T, target, method string, pairs ...string) (o outcome) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	sent := c.in.Encode(call{target, cmp.Or(method, "/shop.Cart/Get"), append([]string{"id", rand.Text()}, pairs...)})
	if err := errors.Join(sent, c.out.Decode(&o)); err != nil {
		t.Errorf("the client has ended: %v", err)
		o.Code = codes.DataLoss
	}
	return o
}

// awaitRefusal checks that calls fail as UNAVAILABLE, and waits for the cause.
// A call that races with grpc-go's resolver says only that there are no addresses.
func (c *client) awaitRefusal(t *testing.T, target, cause string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		o := c.call(t, target, "")
		require.Equal(t, codes.Unavailable, o.Code, o.Message)
		if !regexp.MustCompile(cause).MatchString(o.Message) {
			return fmt.Errorf("%s fails with %q", target, o.Message)
		}
		return nil
	})
}

// await waits until a call's outcome reads as want.
func (c *client) await(t *testing.T, target, want string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if o := c.call(t, target, ""); o.String() != want {
			return fmt.Errorf("%s: want %s, got %s %s", target, want, o, o.Message)
		}
		return nil
	})
}

// count tallies the outcomes of n calls.
func (c *client) count(t *testing.T, n int, target, method string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for range n {
		counts[c.call(t, target, method).String()]++
	}
	return counts
}
