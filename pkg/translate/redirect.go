package translate

import (
	"cmp"
	"net/http"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/routeset/xds/pkg/mesh"
)

var redirectCodes = map[int]routev3.RedirectAction_RedirectResponseCode{
	http.StatusMovedPermanently:  routev3.RedirectAction_MOVED_PERMANENTLY,
	http.StatusFound:             routev3.RedirectAction_FOUND,
	http.StatusSeeOther:          routev3.RedirectAction_SEE_OTHER,
	http.StatusTemporaryRedirect: routev3.RedirectAction_TEMPORARY_REDIRECT,
	http.StatusPermanentRedirect: routev3.RedirectAction_PERMANENT_REDIRECT,
}

func (b *hostBuilder) redirectAction(r *mesh.Redirect, edit mesh.PathEdit, port uint16) *routev3.RedirectAction {
	if r.KeepPort && b.isGateway() {
		// The Service's port means nothing to an outside caller.
		port = mesh.DefaultPort
	}
	action := &routev3.RedirectAction{HostRedirect: r.Host, PortRedirect: uint32(r.PortFor(port)), ResponseCode: redirectCodes[r.Code]}
	scheme := r.Scheme
	if scheme == "" && !b.isGateway() {
		// Envoy would take the scheme from x-forwarded-proto, which a sidecar leaves as the caller sent it.
		scheme = "http"
	}
	if scheme != "" {
		action.SchemeRewriteSpecifier = &routev3.RedirectAction_SchemeRedirect{SchemeRedirect: scheme}
	}
	switch path := cmp.Or(r.Path, edit.Whole); {
	case path != "":
		action.PathRewriteSpecifier = &routev3.RedirectAction_PathRedirect{PathRedirect: path}
	case edit.Prefix != "":
		action.PathRewriteSpecifier = &routev3.RedirectAction_PrefixRewrite{PrefixRewrite: edit.Prefix}
	case edit.Regexp.Pattern != "":
		action.PathRewriteSpecifier = &routev3.RedirectAction_RegexRewrite{
			RegexRewrite: substitute(edit.Regexp.Pattern, edit.Regexp.Substitution),
		}
	}
	return action
}
