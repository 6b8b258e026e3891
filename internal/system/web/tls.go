package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// TLS returns the settings of a client that trusts the system's authorities and shows no certificate of its own.
func TLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12}
}

// Certificates names the PEM files of a client. Any may be empty. Errors call them by their keys in the configuration.
type Certificates struct {
	CAFile   string // the authorities to trust in place of the system's
	CertFile string
	KeyFile  string
}

// TLS returns the settings of a client that uses these files, and that resumes sessions to spare a metered link.
func (c Certificates) TLS() (*tls.Config, error) {
	settings := TLS()
	settings.ClientSessionCache = tickets{cache: tls.NewLRUClientSessionCache(2), certFile: c.CertFile}
	if c.CAFile != "" {
		pem, err := readPEM(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		settings.RootCAs = x509.NewCertPool()
		found := settings.RootCAs.AppendCertsFromPEM(pem)
		if !found {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile == "" && c.KeyFile == "" {
		return settings, nil
	}
	// The pair is read for every connection, so that a renewed certificate needs no restart.
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := readKeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file %s with key_file %s: %w", c.CertFile, c.KeyFile, err)
		}
		return &pair, nil
	}
	if _, err := settings.GetClientCertificate(nil); err != nil {
		return nil, err
	}
	return settings, nil
}

func readKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	certificate, certErr := readPEM(certFile)
	key, keyErr := readPEM(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

// readPEM drops the byte order marks that Windows editors add, each of which would hide the block behind it.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.ReplaceAll(text, []byte("\ufeff"), nil), err
}

// tickets lets a connection resume an earlier session, and so do without the certificates. A resumed session goes on
// under the client certificate that began it, so each certificate has tickets of its own.
type tickets struct {
	cache    tls.ClientSessionCache
	certFile string
}

func (t tickets) Get(server string) (*tls.ClientSessionState, bool) {
	return t.cache.Get(t.key(server))
}

func (t tickets) Put(server string, session *tls.ClientSessionState) {
	t.cache.Put(t.key(server), session)
}

func (t tickets) key(server string) string {
	certificate, _ := os.ReadFile(t.certFile) // There may be none. The handshake reports one that is unreadable.
	return fmt.Sprintf("%s %x", server, sha256.Sum256(certificate))
}

// These are the ways to make a client trust another authority, as WithAdvice words them.
const (
	TrustByCAFile = "set ca_file to the authority that signed it"
	TrustBySystem = "add its authority to the system's certificates"
)

// WithAdvice adds what to do about a server's certificate that was refused. It returns any other error as it is.
func WithAdvice(err error, howToTrust string) error {
	refused, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	leaf := refused.UnverifiedCertificates[0]
	if len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 {
		// Whatever else is wrong with it, nothing on this side can make it pass.
		return errors.New("the server's certificate has only a common name, which TLS no longer accepts; " +
			"issue it again with the url's host as its subjectAltName")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("%w; check this machine's clock", err)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; %s", err, howToTrust)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Errorf("%w; give the url a host that the certificate names", err)
	}
	return err
}
