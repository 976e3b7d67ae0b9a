package cache

import "google.golang.org/protobuf/encoding/protowire"

// NextField reads the first field of an encoded message. Value is nil unless the field is length-delimited.
// A negative size is an error for protowire.ParseError.
func NextField(message []byte) (number protowire.Number, value []byte, size int) {
	// Nearly every field is length-delimited, with a tag of one byte and a length of one or two.
	if len(message) > 2 && message[0]&0x87 == byte(protowire.BytesType) && message[0] > 7 {
		start, length := 2, int(message[1])
		if length >= 0x80 {
			start, length = 3, length&0x7f|int(message[2])<<7
		}
		size = start + length
		if length < 1<<14 && size <= len(message) {
			return protowire.Number(message[0] >> 3), message[start:size], size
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
