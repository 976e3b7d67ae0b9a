package ads

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/routeset/xds/pkg/cache"
)

// request is a request of either protocol.
type request struct {
	// node is still encoded, as only that of the first request is read.
	node  []byte
	kind  kind
	nonce uint64
	// rejection is not empty in a NACK.
	rejection string
	// names are added to the subscription in delta, and replace it in SotW.
	// For endpoints they and held lie in the message itself, so whoever keeps one for long must copy it.
	names, unsubscribe []string
	// What the client holds: a version for each name in delta, and one for the whole type in SotW.
	held    map[string]string
	version string
	// attachment is what the server that gave that version wrote into it.
	attachment string
}

// maxRejection bounds what is kept of a client's message.
const maxRejection = 2048

// layout has the field numbers of one protocol's request, and 0 for a field that it lacks.
type layout struct{ version, node, typeURL, names, unsubscribe, held, nonce, rejection protowire.Number }

var (
	sotwLayout  = layout{version: 1, node: 2, names: 3, typeURL: 4, nonce: 5, rejection: 6}
	deltaLayout = layout{node: 1, typeURL: 2, names: 3, unsubscribe: 4, held: 5, nonce: 6, rejection: 7}
)

var errNotUTF8 = errors.New("a string is not UTF-8")

// decodeRequest reads a request, whose bytes must never change afterwards.
// The generated decoder makes several allocations for each name, and a proxy may send thousands.
func decodeRequest(message []byte, delta bool) (*request, error) {
	d, at := decoder{request: &request{kind: kinds}}, &sotwLayout
	if delta {
		at = &deltaLayout
	}
	var names, held int
	d.each(message, func(number protowire.Number, value []byte) {
		switch number {
		case at.typeURL:
			d.kind = kindOf(value)
		case at.names:
			names++
		case at.held:
			held++
		}
	})
	// An empty field takes two bytes, so a count that no client needs must not size anything.
	d.names = slices.Grow(d.names, min(names, MaxSubscriptions))
	if held > 0 {
		d.held = make(map[string]string, min(held, MaxSubscriptions))
	}
	d.fill(message, at)
	if d.err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "a request is malformed: %v", d.err)
	}
	return d.request, nil
}

// decoder fills a request, and keeps the first error.
type decoder struct {
	*request
	err error
}

func (d *decoder) fill(message []byte, at *layout) {
	d.each(message, func(number protowire.Number, value []byte) {
		switch number {
		case at.names:
			d.names = append(d.names, d.name(value))
		case at.unsubscribe:
			d.unsubscribe = append(d.unsubscribe, string(d.valid(value)))
		case at.held:
			d.addHeld(value)
		case at.version:
			d.version = string(d.valid(value))
		case at.nonce:
			d.nonce = 0
			if nonce, err := strconv.ParseUint(string(value), 10, 64); err == nil { // A foreign nonce answers nothing, as 0 does.
				d.nonce = nonce
			}
		case at.node:
			d.node = append(d.node, value...)
		case at.rejection:
			d.addRejection(value)
		}
	})
}

// addRejection reads a google.rpc.Status.
func (d *decoder) addRejection(detail []byte) {
	const message, silent = 2, "rejected without a message"
	d.rejection = cmp.Or(d.rejection, silent)
	d.each(detail, func(number protowire.Number, value []byte) {
		if number == message {
			d.rejection = cmp.Or(fmt.Sprintf("%.*s", maxRejection, d.valid(value)), silent)
		}
	})
}

// addHeld reads one entry of a map.
func (d *decoder) addHeld(entry []byte) {
	const keyField, valueField = 1, 2
	var name, version string
	d.each(entry, func(number protowire.Number, value []byte) {
		switch number {
		case keyField:
			name = d.name(value)
		case valueField:
			version = d.name(value)
		}
	})
	d.held[name] = version
}

// name makes a string of a field. For endpoints it does not copy it.
func (d *decoder) name(value []byte) string {
	d.valid(value)
	if d.kind == endpoints {
		return unsafe.String(unsafe.SliceData(value), len(value))
	}
	return string(value)
}

func (d *decoder) valid(text []byte) []byte {
	if d.err == nil && !utf8.Valid(text) {
		d.err = errNotUTF8
	}
	return text
}

// each visits the length-delimited fields of a message.
func (d *decoder) each(message []byte, visit func(protowire.Number, []byte)) {
	for len(message) > 0 && d.err == nil {
		number, value, size := cache.NextField(message)
		if size < 0 {
			d.err = protowire.ParseError(size)
			return
		}
		message = message[size:]
		if value != nil {
			visit(number, value)
		}
	}
}
