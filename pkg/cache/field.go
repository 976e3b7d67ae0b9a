package cache

import "google.golang.org/protobuf/encoding/protowire"

// NextField reads the first field of an encoded message. Value is nil unless the field is length-delimited.
// A negative size is an error for protowire.ParseError.
func NextField(message []byte) (number protowire.Number, value []byte, size int) {
	// Most fields have a tag and a length of one byte each.
	if len(message) > 1 {
		if tag, end := message[0], 2+int(message[1]); tag&0x87 == byte(protowire.BytesType) && tag > 7 && end < 2+0x80 && end <= len(message) {
			return protowire.Number(tag >> 3), message[2:end], end
		}
	}
	number, wireType, tag := protowire.ConsumeTag(message)
	if tag < 0 {
		return 0, nil, tag
	}
	if wireType == protowire.BytesType {
		value, size = protowire.ConsumeBytes(message[tag:])
	} else {
		size = protowire.ConsumeFieldValue(number, wireType, message[tag:])
	}
	if size < 0 {
		return 0, nil, size
	}
	return number, value, tag + size
}

// Payload strips the tag and length from one protobuf field.
func Payload(field []byte) []byte {
	_, payload, _ := NextField(field)
	return payload
}

// AppendHeader starts a length-delimited protobuf field.
func AppendHeader(b []byte, field protowire.Number, length int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.BytesType), uint64(length))
}

// AppendString adds a protobuf string field.
func AppendString(b []byte, field protowire.Number, value string) []byte {
	return append(AppendHeader(b, field, len(value)), value...)
}
