package ads

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	// In EDS they and the keys of held are parts of one string, so whoever keeps one must copy it.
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

// The fields of a map's entry.
const keyField, valueField protowire.Number = 1, 2

var errNotUTF8 = errors.New("a string is not UTF-8")

// decodeRequest reads a request, which keeps no reference to message.
// The generated decoder makes several allocations for each name, and a proxy may send thousands.
func decodeRequest(message []byte, delta bool) (*request, error) {
	d, at := decoder{request: &request{kind: kinds}}, &sotwLayout
	if delta {
		at = &deltaLayout
	}
	var names, held, nameBytes, versionBytes int
	d.each(message, func(number protowire.Number, value []byte) {
		switch number {
		case at.typeURL:
			d.kind = kindOf(value)
		case at.names:
			names++
			nameBytes += len(value)
		case at.held:
			held++
			name, version := d.entry(value)
			nameBytes += len(name)
			versionBytes += len(version)
		}
	})
	// An empty field takes two bytes, so a count that no client needs must not size anything.
	d.names = slices.Grow(d.names, min(names, MaxSubscriptions))
	if held > 0 {
		d.held = make(map[string]string, min(held, MaxSubscriptions))
	}
	if d.kind == endpoints {
		d.nameText.Grow(nameBytes)
		d.versionText.Grow(versionBytes)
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
	// nameText and versionText back the strings of an EDS request. They are apart because a stream may keep the versions for a while.
	nameText, versionText strings.Builder
	err                   error
}

func (d *decoder) fill(message []byte, at *layout) {
	d.each(message, func(number protowire.Number, value []byte) {
		switch number {
		case at.names:
			d.names = append(d.names, d.text(&d.nameText, d.valid(value)))
		case at.unsubscribe:
			d.unsubscribe = append(d.unsubscribe, string(d.valid(value)))
		case at.held:
			name, version := d.entry(value)
			d.held[d.text(&d.nameText, name)] = d.text(&d.versionText, version)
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

// entry reads one entry of a map of strings.
func (d *decoder) entry(message []byte) (key, value []byte) {
	d.each(message, func(number protowire.Number, field []byte) {
		switch number {
		case keyField:
			key = d.valid(field)
		case valueField:
			value = d.valid(field)
		}
	})
	return key, value
}

// text makes a string of a field. In EDS, where a request names every cluster, it is a part of shared and costs no allocation.
// The names of other types are kept as they come, so each gets its own copy.
func (d *decoder) text(shared *strings.Builder, value []byte) string {
	if d.kind != endpoints {
		return string(value)
	}
	start := shared.Len()
	shared.Write(value)
	return shared.String()[start:]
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
