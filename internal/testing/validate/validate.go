// Package validate runs Envoy's own checks on resources, for tests.
package validate

import (
	"errors"
	"fmt"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/routeset/xds/pkg/cache"
)

// Dump validates every resource, and every message packed inside one. It also refuses a domain that two virtual hosts have.
func Dump(d *cache.Dump) error {
	var problems []error
	owners := map[string]string{}
	for _, section := range d.Sections() {
		for _, r := range section.Resources {
			m, err := r.Message()
			if err != nil {
				return err
			}
			problems = append(problems, protorange.Range(m.ProtoReflect(), func(at protopath.Values) error {
				last := at.Index(-1)
				if kind := last.Step.Kind(); kind != protopath.RootStep && kind != protopath.AnyExpandStep {
					return nil
				}
				if v, ok := last.Value.Interface().(protoreflect.Message).Interface().(interface{ ValidateAll() error }); ok && v.ValidateAll() != nil {
					return fmt.Errorf("%s: %w", r.Name, v.ValidateAll())
				}
				return nil
			}))
			vh, _ := m.(*routev3.VirtualHost)
			for _, domain := range vh.GetDomains() {
				if owner, taken := owners[strings.ToLower(domain)]; taken {
					problems = append(problems, fmt.Errorf("%s and %s both have the domain %s", owner, r.Name, domain))
				}
				owners[strings.ToLower(domain)] = r.Name
			}
		}
	}
	return errors.Join(problems...)
}
