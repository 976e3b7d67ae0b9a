package mesh

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routeset/xds/pkg/diag"
)

// The codes of destinations that name something which is not there.
const (
	CodeUnknownService  = "unknown-service"
	CodeUnknownPort     = "unknown-port"
	CodeUnknownRevision = "unknown-revision"
)

// The codes of destinations that are there, and must not be used.
const (
	codeExternalName = "external-name"
	codeOpaquePort   = "opaque-port"
	codeNotPublic    = "not-public"
)

// maxAliases bounds a chain of ExternalName Services, and so ends a loop of them.
const maxAliases = 8

// follow returns the service that a name stands for, through any ExternalName aliases.
func (r *Resolver) follow(id ID) (*Service, *Failure) {
	for range maxAliases {
		s := r.Service(id)
		if s == nil {
			return nil, &Failure{
				Code: CodeUnknownService, Cause: fmt.Sprintf("there is no Service or Rio Service %s", id),
				Fix: "create it, or correct the name", Missing: id,
			}
		}
		if s.ExternalName == "" {
			return s, nil
		}
		a, ok := r.model.Options.ParseAuthority(s.ExternalName, "")
		// NAME.NAMESPACE alone is as likely to be a public name, such as example.com.
		if ok && a.Namespace != "" && (strings.Contains(s.ExternalName, ".svc") || r.Service(a.ID) != nil) {
			id = a.ID
			continue
		}
		switch {
		case len(validation.IsDNS1123Subdomain(strings.TrimSuffix(s.ExternalName, "."))) > 0:
			return nil, externalProblem(s, "is not a DNS name", "correct its externalName")
		case !r.model.Options.ExternalNames:
			return nil, externalProblem(s, "is outside the mesh", "ask the operator to run xds with --external-names")
		}
		return s, nil
	}
	return nil, externalProblem(r.Service(id), "is part of a loop or a long chain of aliases", "point it at a real Service")
}

func externalProblem(s *Service, cause, fix string) *Failure {
	name := "an ExternalName"
	if s != nil {
		name = fmt.Sprintf("the ExternalName %q of service %s", s.ExternalName, s.ID)
	}
	return &Failure{Code: codeExternalName, Cause: name + " " + cause, Fix: fix}
}

func (s *Service) portList() string {
	if len(s.Ports) == 0 {
		return "it has none"
	}
	numbers := make([]string, len(s.Ports))
	for i, p := range s.Ports {
		numbers[i] = strconv.Itoa(int(p.Number))
	}
	return strings.Join(numbers, ", ")
}

func (s *Service) suggestRevision(revision string) string {
	names := []string{Latest}
	for _, declared := range s.Revisions {
		names = append(names, declared.Name)
	}
	return diag.DidYouMean(revision, names, "use one of: "+strings.Join(names, ", "))
}
