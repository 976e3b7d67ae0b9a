package certs

import (
	"cmp"
	"context"
	"fmt"
	"os"

	certutil "k8s.io/client-go/util/cert"
)

// Files is a Source for a serving certificate in PEM files.
type Files struct {
	Cert, Key string
	// CA is what clients must trust. The default is Cert, which suits a self-signed one.
	CA string
}

// Load implements Source.
func (f Files) Load(_ context.Context, into *Store) error {
	certPEM, err := os.ReadFile(f.Cert)
	if err != nil {
		return err
	}
	keyPEM, err := os.ReadFile(f.Key)
	if err != nil {
		return err
	}
	// The bundle is published, and the file might hold a key too, so only its certificates are kept.
	authorities, err := certutil.CertsFromFile(cmp.Or(f.CA, f.Cert))
	if err != nil {
		return err
	}
	bundle, err := certutil.EncodeCertificates(authorities...)
	if err != nil {
		return err
	}
	if err := into.serve(certPEM, keyPEM, bundle); err != nil {
		return fmt.Errorf("%s and %s: %w", f.Cert, f.Key, err)
	}
	return nil
}

// ClientCA is a Source for the authorities that vouch for clients: the path of a PEM file.
type ClientCA string

// Load implements Source.
func (path ClientCA) Load(_ context.Context, into *Store) error {
	pool, err := certutil.NewPool(string(path))
	if err == nil {
		into.clientCAs.Store(pool)
	}
	return err
}
