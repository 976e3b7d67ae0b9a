package mesh

import (
	"iter"
	"slices"
)

// DefaultGateway is the gateway that the chart installs and GatewayOptions describe. Every compiled model has it.
// It has no namespace, so no object can declare a gateway with the same ID.
var DefaultGateway = ID{Name: "default"}

// Gateway is a group of proxies that take outside traffic. It serves the Publications that name it.
type Gateway struct {
	ID
	Listeners []Listener
}

// ListenerProtocol is what a listener's callers speak.
type ListenerProtocol string

// The protocols of a listener.
const (
	ListenHTTP  ListenerProtocol = "http"
	ListenHTTPS ListenerProtocol = "https"
)

// Listener is one way into a gateway. Those of one protocol share a socket, whose address each proxy chooses.
type Listener struct {
	// Name is unique in its gateway.
	Name     string
	Protocol ListenerProtocol
	// Hostnames are the server names (SNI) that select an HTTPS listener, in order. Each may start with "*.".
	// A listener with none takes the connections that no other does.
	Hostnames []string
	// Certificates are those that an HTTPS listener presents.
	Certificates []Certificate
}

// Gateway returns a gateway, or nil.
func (m *Model) Gateway(id ID) *Gateway { return m.gateways.Get(id.String()) }

// Gateways yields every gateway, in order.
func (m *Model) Gateways() iter.Seq[*Gateway] { return m.gateways.Values("") }

// Certificates lists what the gateway's listeners present, once each and in order.
func (g *Gateway) Certificates() []Certificate {
	var all []Certificate
	for _, listener := range g.Listeners {
		all = append(all, listener.Certificates...)
	}
	slices.SortFunc(all, func(a, b Certificate) int { return a.ID.Compare(b.ID) })
	return slices.CompactFunc(all, func(a, b Certificate) bool { return a.ID == b.ID })
}

// gateway builds the Gateway of an ID, or nil.
func (c *Compiler) gateway(id ID) *Gateway {
	if id != DefaultGateway {
		return nil
	}
	secure, findings := c.secretListeners()
	c.model.certificateErrors = findings
	plain := Listener{Name: "http", Protocol: ListenHTTP}
	return &Gateway{ID: id, Listeners: append([]Listener{plain}, secure...)}
}
