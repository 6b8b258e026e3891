// Package health says what is wrong in a snapshot of the daemon, and serves it: /healthz, /metrics and the text of
// `gnssd status`.
//
// /healthz and /metrics answer anyone, but tell a stranger only numbers and states. Every other path answers loopback,
// or the token. Nothing here runs while nobody asks, and no client can make the reader wait.
package health

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	readTimeout  = 5 * time.Second
	writeTimeout = 20 * time.Second // a full map over a poor mobile link
	idleTimeout  = 90 * time.Second // longer than a usual scrape interval

	// Browsers send the cookies of every other service on the host.
	maxHeaderBytes = 16 << 10
)

// Options says where to listen and what to show. The functions are called from many goroutines.
type Options struct {
	Listen   string
	Token    config.Secret
	Snapshot func() status.Health // with its status and reasons set by Diagnose
	// Guarded holds further handlers by their patterns. Only loopback and the token reach them.
	Guarded  map[string]http.HandlerFunc
	ErrorLog *log.Logger // for failures to accept and for panics; nil is stderr
}

// Server serves the health endpoint, the metrics and the guarded paths.
type Server struct {
	options  Options
	listener net.Listener
}

// Listen takes the address. Requests wait until Run.
func Listen(o Options) (*Server, error) {
	// The timeouts find dead clients, so keep-alive probes would only wake the radio.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", o.Listen)
	switch {
	case err == nil:
		return &Server{options: o, listener: listener}, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("http.listen: %s is already in use, perhaps by another gnssd; stop that program (ss -ltnp names it) or choose another port", o.Listen)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("http.listen: %s is not an address of this machine; use 127.0.0.1, or 0.0.0.0 for every interface", o.Listen)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("http.listen: not permitted to listen on %s; choose a port above 1023", o.Listen)
	default:
		return nil, fmt.Errorf("http.listen: %w", err)
	}
}

// URL returns the address of the status page for a browser on this machine.
func (s *Server) URL() string { return LocalURL(s.listener.Addr().String()) }

// LocalURL returns the URL, with no final slash, at which this machine reaches an http.listen address.
func LocalURL(listen string) string {
	if host, port, err := net.SplitHostPort(listen); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		listen = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + listen
}

// Run serves until ctx ends, then closes every connection.
func (s *Server) Run(ctx context.Context) {
	clients := newClients()
	server := &http.Server{
		Handler:        s.routes(),
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnState:      clients.changed,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ErrorLog:       s.options.ErrorLog,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	// Serve retries the errors that accept can recover from, so it returns only when closed.
	_ = server.Serve(s.listener)
	_ = server.Close()
	clients.wait()
}

func (s *Server) routes() http.Handler {
	gate := newGate(s.options.Listen, s.options.Token)
	mux := http.NewServeMux()
	public := func() status.Health { return Redacted(s.options.Snapshot()) }
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if gate.trusts(r) {
			writeHealth(w, s.options.Snapshot())
		} else {
			writeHealth(w, public())
		}
	})
	mux.Handle("GET /metrics", metricsHandler(public))
	for pattern, handler := range s.options.Guarded {
		mux.Handle(pattern, gate.guard(make(turns, maxAnswers).take(handler)))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if r.ContentLength != 0 {
			// Nothing here takes a body, and net/http would hold the connection's place while it waited for one.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now())
		}
		mux.ServeHTTP(w, r)
	})
}

func writeHealth(w http.ResponseWriter, h status.Health) {
	code := http.StatusOK
	if h.Status == status.Fail {
		code = http.StatusServiceUnavailable
	}
	body, err := json.Marshal(h)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n')) // an error means that the client has gone
}
