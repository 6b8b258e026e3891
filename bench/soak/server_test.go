package soak

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// server is a webhook's other end. While refusing, it answers 400 to everything.
type server struct {
	refusing atomic.Bool

	mu    sync.Mutex
	taken []byte
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || s.refusing.Load() {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = append(s.taken, body...)
}
