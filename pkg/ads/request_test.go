package ads

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/stretchr/testify/require"
	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

type anyRequest interface {
	proto.Message
	GetNode() *corev3.Node
	GetTypeUrl() string
	GetResponseNonce() string
	GetErrorDetail() *rpcstatus.Status
}

// expectedRequest is what the generated decoder makes of a message.
func expectedRequest(message []byte, delta bool) (*request, *corev3.Node, error) {
	var sotw discoveryv3.DiscoveryRequest
	var incremental discoveryv3.DeltaDiscoveryRequest
	var m anyRequest = &sotw
	if delta {
		m = &incremental
	}
	err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(message, m)
	r := &request{
		kind: kindOf([]byte(m.GetTypeUrl())), names: slices.Concat(sotw.GetResourceNames(), incremental.GetResourceNamesSubscribe()),
		unsubscribe: incremental.GetResourceNamesUnsubscribe(), held: incremental.GetInitialResourceVersions(), version: sotw.GetVersionInfo(),
	}
	if len(r.held) == 0 {
		r.held = nil
	}
	if nonce, err := strconv.ParseUint(m.GetResponseNonce(), 10, 64); err == nil {
		r.nonce = nonce
	}
	if detail := m.GetErrorDetail(); detail != nil {
		r.rejection = cmp.Or(fmt.Sprintf("%.*s", maxRejection, detail.GetMessage()), "rejected without a message")
	}
	return r, m.GetNode(), err
}

func FuzzRequestsDecodeAsProtobufDoes(f *testing.F) {
	node, names := &corev3.Node{Id: "web"}, []string{"shop/a:80", "", strings.Repeat("é", 100)}
	for k := range kinds {
		for _, m := range []proto.Message{
			&discoveryv3.DiscoveryRequest{Node: node, TypeUrl: kindNames[k].url, VersionInfo: "v", ResourceNames: names, ResponseNonce: "7"},
			&discoveryv3.DiscoveryRequest{TypeUrl: kindNames[k].url, ResponseNonce: "99999999999999999999", ErrorDetail: &rpcstatus.Status{Code: 3}},
			&discoveryv3.DeltaDiscoveryRequest{
				Node: node, TypeUrl: kindNames[k].url, ResourceNamesSubscribe: names, ResourceNamesUnsubscribe: names[:1], ResponseNonce: "x",
				InitialResourceVersions: map[string]string{"a": "1", "": ""},
				ErrorDetail:             &rpcstatus.Status{Message: strings.Repeat("no", maxRejection)},
			},
		} {
			message, err := proto.Marshal(m)
			require.NoError(f, err)
			for _, seed := range [][]byte{message, slices.Concat(message, message), message[:len(message)-1]} {
				f.Add(seed, true)
				f.Add(seed, false)
			}
		}
	}
	f.Fuzz(func(t *testing.T, message []byte, delta bool) {
		got, err := decodeRequest(message, delta)
		want, wantNode, wantErr := expectedRequest(message, delta)
		if wantErr != nil {
			// A fault may lie in a field that the server does not read.
			return
		}
		require.NoError(t, err)
		var gotNode corev3.Node
		require.NoError(t, proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(got.node, &gotNode))
		require.True(t, proto.Equal(cmp.Or(wantNode, &corev3.Node{}), &gotNode))
		got.node = nil
		require.Equal(t, want, got)
	})
}

func TestAMalformedRequestIsRefused(t *testing.T) {
	for name, message := range map[string]string{"cut short": "\x1a\x05abc", "a name that is not UTF-8": "\x1a\x01\xff", "a bad tag": "\x00"} {
		for _, delta := range []bool{true, false} {
			_, err := decodeRequest([]byte(message), delta)
			require.Equal(t, codes.InvalidArgument, status.Code(err), name)
		}
	}
}

func edsRequestOf(t *testing.T, count int) []byte {
	m := &discoveryv3.DeltaDiscoveryRequest{TypeUrl: kindNames[endpoints].url, InitialResourceVersions: map[string]string{}}
	for i := range count {
		cluster := fmt.Sprintf("shop/web-%d:80", i)
		m.ResourceNamesSubscribe = append(m.ResourceNamesSubscribe, cluster)
		m.InitialResourceVersions[cluster] = fmt.Sprint("version-", i)
	}
	message, err := proto.Marshal(m)
	require.NoError(t, err)
	return message
}

func TestAnEDSRequestCostsNoAllocationForEachName(t *testing.T) {
	const count = 2000
	message := edsRequestOf(t, count)
	allocations := testing.AllocsPerRun(10, func() {
		_, err := decodeRequest(message, true)
		require.NoError(t, err)
	})
	require.Less(t, allocations, float64(count/20))
}

func TestARequestDoesNotReferToItsMessage(t *testing.T) {
	message := edsRequestOf(t, 3)
	want, _, err := expectedRequest(message, true)
	require.NoError(t, err)
	got, err := decodeRequest(message, true)
	require.NoError(t, err)
	clear(message)
	require.Equal(t, want, got)
}
