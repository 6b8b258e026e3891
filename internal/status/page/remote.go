package page

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/gnssd/gnssd/internal/status/health"
)

// AskState fetches the state of a running gnssd, for `gnssd where`. It also returns the answer as it came.
func AskState(ctx context.Context, daemon health.Remote) (State, []byte, error) {
	code, body, err := daemon.Get(ctx, "state")
	switch {
	case err != nil:
		return State{}, nil, err
	case code == http.StatusUnauthorized:
		return State{}, nil, fmt.Errorf("%s asks for its http.token; put that in GNSSD_HTTP_TOKEN", daemon.Host())
	case code == http.StatusForbidden:
		return State{}, nil, fmt.Errorf("%s does not tell its position here; "+
			"set http.token there, and give --address its IP address or own host name", daemon.Host())
	}
	var state State
	err = json.Unmarshal(body, &state)
	if err != nil || state.Inside == nil {
		return State{}, nil, fmt.Errorf("what answers at %s does not know /state (HTTP %d); "+
			"restart gnssd if it was upgraded, or check http.listen or --address", daemon.Host(), code)
	}
	return state, body, nil
}
