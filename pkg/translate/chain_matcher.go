package translate

import (
	"net/netip"
	"strconv"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	networkv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// table picks a filter chain by port and then by address.
type table map[uint16]map[string]*xdsmatcherv3.Matcher_OnMatch

func (t table) add(destinations []netip.AddrPort, name string) {
	action := chain(name)
	for _, d := range destinations {
		if t[d.Port()] == nil {
			t[d.Port()] = map[string]*xdsmatcherv3.Matcher_OnMatch{}
		}
		t[d.Port()][d.Addr().String()] = action
	}
}

// matcher passes unlisted ports through, and gives unlisted addresses on a listed port to the named chain.
func (t table) matcher(otherwise string) *xdsmatcherv3.Matcher_OnMatch {
	ports := map[string]*xdsmatcherv3.Matcher_OnMatch{}
	for port, addresses := range t {
		ports[strconv.Itoa(int(port))] = lookUp(&networkv3.DestinationIPInput{}, addresses, chain(otherwise))
	}
	return lookUp(&networkv3.DestinationPortInput{}, ports, chain(passthroughChain))
}

func matcherExtension(name string, config proto.Message) *xdscorev3.TypedExtensionConfig {
	return &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: Pack(config)}
}

func chain(name string) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{
		OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{Action: matcherExtension("chain", wrapperspb.String(name))},
	}
}

func nested(m *xdsmatcherv3.Matcher) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Matcher{Matcher: m}}
}

func lookUp(
	input proto.Message, cases map[string]*xdsmatcherv3.Matcher_OnMatch, otherwise *xdsmatcherv3.Matcher_OnMatch,
) *xdsmatcherv3.Matcher_OnMatch {
	if len(cases) == 0 {
		return otherwise
	}
	return nested(&xdsmatcherv3.Matcher{
		MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
			Input:    matcherExtension("input", input),
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_ExactMatchMap{ExactMatchMap: &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: cases}},
		}},
		OnNoMatch: otherwise,
	})
}

func inRanges(ranges []netip.Prefix, inside *xdsmatcherv3.Matcher_OnMatch, outside *xdsmatcherv3.Matcher) *xdsmatcherv3.Matcher {
	within := &xdsmatcherv3.IPMatcher_IPRangeMatcher{OnMatch: inside}
	for _, r := range ranges {
		within.Ranges = append(within.Ranges, &xdscorev3.CidrRange{
			AddressPrefix: r.Addr().String(),
			PrefixLen:     wrapperspb.UInt32(uint32(r.Bits())),
		})
	}
	return &xdsmatcherv3.Matcher{
		MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
			Input: matcherExtension("input", &networkv3.DestinationIPInput{}),
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_CustomMatch{
				CustomMatch: matcherExtension("ranges", &xdsmatcherv3.IPMatcher{RangeMatchers: []*xdsmatcherv3.IPMatcher_IPRangeMatcher{within}}),
			},
		}},
		OnNoMatch: nested(outside),
	}
}
