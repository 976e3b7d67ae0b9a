package cache

import (
	"strconv"
	"strings"
)

// Revision orders the states of a cluster across replicas: it is the highest resourceVersion that a state reflects.
// It is 0 if the source has no order, as with files.
type Revision uint64

// Stamp adds the revision to a version. Clients repeat versions when they reconnect, and so tell how new their state is.
func (r Revision) Stamp(version string) string {
	if r == 0 {
		return version
	}
	return version + "@" + strconv.FormatUint(uint64(r), 10)
}

// CutStamp is the inverse of Stamp. The revision is 0 if there is none.
func CutStamp(stamped string) (version string, r Revision) {
	version, digits, found := strings.Cut(stamped, "@")
	if !found {
		return version, 0
	}
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return version, 0
	}
	return version, Revision(number)
}
