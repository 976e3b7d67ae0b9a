package ads

import (
	"strings"

	"github.com/routeset/xds/pkg/cache"
)

// A version is all that a client carries from one server to the next, so it says more than a hash:
//
//	HASH[@REVISION]                for each resource, in delta
//	HASH[@REVISION][;ATTACHMENT]   for each type, in SotW
//
// The attachment is what the next server needs to know and the protocol has no field for.

// sotwVersion is the version of a response.
func sotwVersion(r *response, revision cache.Revision) string {
	version := revision.Stamp(cache.Version(r.hash))
	if r.attachment == "" {
		return version
	}
	return version + ";" + r.attachment
}

// splitVersions leaves only the hashes in the versions of a first request, and returns the highest revision among them.
func (r *request) splitVersions() cache.Revision {
	stamped, attachment, _ := strings.Cut(r.version, ";")
	version, highest := cache.CutStamp(stamped)
	r.version, r.attachment = strings.Clone(version), attachment
	for name, stamped := range r.held {
		if version, revision := cache.CutStamp(stamped); version != stamped {
			r.held[name] = version
			highest = max(highest, revision)
		}
	}
	return highest
}

// holdsAny reports whether a first request says that the client has resources of its type.
func (r *request) holdsAny() bool { return len(r.held) > 0 || r.version != "" }
