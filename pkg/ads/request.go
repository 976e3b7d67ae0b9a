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
	// For endpoints they and held are slices of one string, so whoever keeps one for long must copy it.
	names, unsubscribe []string
	// What the client holds: a version for each name in delta, and one for the whole type in SotW.
	held    map[string]string
	version string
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

// decodeRequest reads a request. The generated decoder makes several allocations for each name, and a proxy may send thousands.
func decodeRequest(message []byte, delta bool) (*request, error) {
	r, at := &request{kind: kinds}, &sotwLayout
	if delta {
		at = &deltaLayout
	}
	var names, held int
	err := eachField(message, func(number protowire.Number, from, to int) error {
		switch number {
		case at.typeURL:
			r.kind = kindOf(message[from:to])
		case at.names:
			names++
		case at.held:
			held++
		}
		return nil
	})
	if err == nil {
		d := decoder{message: message}
		if r.kind == endpoints && names > 0 {
			d.copied = string(message)
		}
		// An empty field takes two bytes, so a count that no client needs must not size anything.
		r.names = slices.Grow(r.names, min(names, MaxSubscriptions))
		if held > 0 {
			r.held = make(map[string]string, min(held, MaxSubscriptions))
		}
		err = d.fill(r, at)
	}
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "a request is malformed: %v", err)
	}
	return r, nil
}

// decoder reads the fields of one message.
type decoder struct {
	message []byte
	// copied, unless it is empty, is the message for strings to be slices of.
	copied  string
	notUTF8 bool
}

func (d *decoder) text(from, to int) string {
	d.notUTF8 = d.notUTF8 || !utf8.Valid(d.message[from:to])
	if d.copied != "" {
		return d.copied[from:to]
	}
	return string(d.message[from:to])
}

func (d *decoder) fill(r *request, at *layout) error {
	err := eachField(d.message, func(number protowire.Number, from, to int) error {
		switch value := d.message[from:to]; number {
		case at.names:
			r.names = append(r.names, d.text(from, to))
		case at.unsubscribe:
			r.unsubscribe = append(r.unsubscribe, strings.Clone(d.text(from, to)))
		case at.held:
			return d.addHeld(r, from, to)
		case at.version:
			r.version = strings.Clone(d.text(from, to))
		case at.nonce:
			r.nonce = 0
			if nonce, err := strconv.ParseUint(string(value), 10, 64); err == nil { // A foreign nonce answers nothing, as 0 does.
				r.nonce = nonce
			}
		case at.node:
			r.node = append(r.node, value...)
		case at.rejection:
			return d.addRejection(r, from, to)
		}
		return nil
	})
	if d.notUTF8 {
		return errNotUTF8
	}
	return err
}

// addRejection reads a google.rpc.Status.
func (d *decoder) addRejection(r *request, start, end int) error {
	const message, silent = 2, "rejected without a message"
	r.rejection = cmp.Or(r.rejection, silent)
	return eachField(d.message[start:end], func(number protowire.Number, from, to int) error {
		if number == message {
			r.rejection = cmp.Or(fmt.Sprintf("%.*s", maxRejection, d.text(start+from, start+to)), silent)
		}
		return nil
	})
}

// addHeld reads one entry of a map.
func (d *decoder) addHeld(r *request, start, end int) error {
	const key, value = 1, 2
	var name, version string
	err := eachField(d.message[start:end], func(number protowire.Number, from, to int) error {
		switch number {
		case key:
			name = d.text(start+from, start+to)
		case value:
			version = d.text(start+from, start+to)
		}
		return nil
	})
	r.held[name] = version
	return err
}

// eachField visits the length-delimited fields of a message, with where their values lie in it.
func eachField(message []byte, visit func(number protowire.Number, from, to int) error) error {
	for at := 0; at < len(message); {
		number, wireType, tag := protowire.ConsumeTag(message[at:])
		if tag < 0 {
			return protowire.ParseError(tag)
		}
		at += tag
		size := protowire.ConsumeFieldValue(number, wireType, message[at:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		if wireType == protowire.BytesType {
			_, prefix := protowire.ConsumeVarint(message[at:])
			if err := visit(number, at+prefix, at+size); err != nil {
				return err
			}
		}
		at += size
	}
	return nil
}
