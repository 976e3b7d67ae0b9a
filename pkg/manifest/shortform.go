package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
)

var (
	patternForm     = regexp.MustCompile(`(?s)^regexp?\((.*)\)$`)
	destinationForm = regexp.MustCompile(`^(?:([^/:=\s]+)/)?([^/:=\s]+)(?::([^/:=\s]+))?$`)
	portForm        = regexp.MustCompile(`^(?:(?:([\d.]+|\[[\da-fA-F:.]+\]):)?(\d+):)?(\d+)(?:/(\w+))?(?:,\s*([\w-]+))?$`)
)

// parseMatcher reads text, text* or regexp(pattern). A lone star takes anything.
func parseMatcher(text string) v1beta1.StringMatch {
	if match := patternForm.FindStringSubmatch(text); match != nil {
		return v1beta1.StringMatch{Regexp: &match[1]}
	}
	switch prefix, star := strings.CutSuffix(text, "*"); {
	case !star:
		return v1beta1.StringMatch{Exact: &text}
	case prefix != "":
		return v1beta1.StringMatch{Prefix: &prefix}
	}
	return v1beta1.StringMatch{}
}

func parseDestination(text string) (v1beta1.WeightedDestination, error) {
	var d v1beta1.WeightedDestination
	errForm := errors.New("[STACK/]SERVICE[:REVISION][,port=N][,weight=N]")
	parts := strings.Split(text, ",")
	match := destinationForm.FindStringSubmatch(strings.TrimSpace(parts[0]))
	if match == nil {
		return d, errForm
	}
	d.Stack, d.Service, d.Revision = match[1], match[2], match[3]
	for _, option := range parts[1:] {
		name, value, _ := strings.Cut(strings.TrimSpace(option), "=")
		if name == "weight" {
			value = strings.TrimSuffix(value, "%")
		}
		switch n, err := strconv.ParseInt(value, 10, 32); {
		case err == nil && name == "weight" && d.Weight == nil:
			d.Weight = &n
		case err == nil && name == "port" && d.Port == 0:
			d.Port = n
		default:
			return d, errForm
		}
	}
	return d, nil
}

// parseLocation reads the form that redirect and rewrite share.
func parseLocation(text string) (v1beta1.Rewrite, error) {
	host, _, _ := strings.Cut(text, "/")
	if text == "" || strings.HasSuffix(host, ":") {
		return v1beta1.Rewrite{}, errors.New("HOST, /PATH or HOST/PATH, with no scheme")
	}
	return v1beta1.Rewrite{Host: host, Path: text[len(host):]}, nil
}

func parsePort(text string) (v1beta1.ExposedPort, error) {
	var p v1beta1.ExposedPort
	match := portForm.FindStringSubmatch(text)
	if match == nil {
		return p, errors.New("[[IP:]PORT:]TARGET[/PROTOCOL][,NAME]")
	}
	if match[2] == "" {
		match[2] = match[3]
	}
	for i, into := range []*int64{&p.Port, &p.TargetPort} {
		n, err := strconv.ParseUint(match[2+i], 10, 16)
		if err != nil || n == 0 {
			return p, fmt.Errorf("a port from 1 to 65535, not %s", match[2+i])
		}
		*into = int64(n)
	}
	p.IP, p.Protocol, p.Name = strings.Trim(match[1], "[]"), strings.ToLower(match[4]), match[5]
	if p.Protocol == "" {
		p.Protocol = "tcp"
	}
	return p, nil
}
