package mesh

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

// Certificate is a TLS Secret that a gateway presents.
type Certificate struct {
	ID
	// ServerNames are the certificate's DNS names that no Secret earlier in name order has.
	ServerNames []string
	// Chain and Key are PEM.
	Chain, Key []byte
}

// Certificates returns the gateway's certificates, in name order.
func (m *Model) Certificates() []Certificate { return m.certificates }

type secret struct {
	object      *object.Object
	certificate Certificate
	err         error
}

// storeSecrets takes in the changes to the gateway's Secrets, and reports whether its certificates differ.
func (c *Compiler) storeSecrets(changes []object.Change) bool {
	touched := false
	for _, change := range changes {
		if change.Kind != object.Secret || change.Namespace != c.model.Options.Gateway.Secrets {
			continue
		}
		if touched = true; change.Object == nil {
			delete(c.secrets, change.Name)
		} else {
			certificate, err := parseCertificate(change.Object)
			c.secrets[change.Name] = secret{change.Object, certificate, err}
		}
	}
	if !touched {
		return false
	}
	before, owners := c.model.certificates, map[string]string{}
	c.model.certificates, c.model.certificateErrors = nil, nil
	report := func(o *object.Object, p v1beta1.Problem) {
		p.Field = "data[tls.crt]"
		c.model.certificateErrors = append(c.model.certificateErrors, diag.At(o, diag.Error, p))
	}
	for _, name := range slices.Sorted(maps.Keys(c.secrets)) {
		s := c.secrets[name]
		if s.err != nil {
			report(s.object, v1beta1.Problem{Code: "bad-certificate", Cause: s.err.Error(), Fix: "store a matching certificate and key, in PEM, that name the domains"})
			continue
		}
		s.certificate.ServerNames = slices.DeleteFunc(slices.Clone(s.certificate.ServerNames), func(domain string) bool {
			owner, taken := owners[domain]
			if taken {
				report(s.object, v1beta1.Problem{Code: "name-claimed", Cause: fmt.Sprintf("Secret %s already has a certificate for %s", owner, domain), Fix: "keep one Secret for each name"})
			} else {
				owners[domain] = name
			}
			return taken
		})
		if len(s.certificate.ServerNames) > 0 {
			c.model.certificates = append(c.model.certificates, s.certificate)
		}
	}
	return !equal(&before, &c.model.certificates)
}

// parseCertificate refuses what Envoy would.
func parseCertificate(o *object.Object) (Certificate, error) {
	data := o.Value.(*corev1.Secret).Data
	c := Certificate{ID: ID{o.Namespace, o.Name}, Chain: data[corev1.TLSCertKey], Key: data[corev1.TLSPrivateKeyKey]}
	pair, err := tls.X509KeyPair(c.Chain, c.Key)
	if err != nil {
		return c, err
	}
	rsaKey, _ := pair.Leaf.PublicKey.(*rsa.PublicKey)
	ecKey, _ := pair.Leaf.PublicKey.(*ecdsa.PublicKey)
	if (rsaKey == nil || rsaKey.N.BitLen() < 2048) && (ecKey == nil || ecKey.Params().BitSize < 256) {
		return c, errors.New("the key is neither RSA of 2,048 bits or more nor ECDSA on P-256, P-384 or P-521")
	}
	for _, name := range pair.Leaf.DNSNames {
		if name = strings.ToLower(name); isDomain(strings.TrimPrefix(name, "*.")) {
			c.ServerNames = append(c.ServerNames, name)
		}
	}
	if slices.Sort(c.ServerNames); len(c.ServerNames) == 0 {
		return c, errors.New("the certificate has no DNS name")
	}
	c.ServerNames = slices.Compact(c.ServerNames)
	return c, nil
}
