package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// gatewayBlank stands for the gateway's name, so that one file serves a fleet.
// A name holds nothing that a URL, a topic or a path would have to escape.
const gatewayBlank = "{gateway}"

// nameGateway tells each value that a user has set what the gateway is called.
func (s section) nameGateway() error {
	typed, set := s["gateway"]
	if !set {
		return nil
	}
	name, err := identifier(typed)
	for key, v := range s {
		if v.origin != (origin{}) {
			v.gateway = name
			s[key] = v
		}
	}
	return err
}

// withGateway fills the gateway's name into a text of v. A shell may lack the variable that names the service's gateway,
// so without a name the text is out of reach, as a credential is. The result is then empty.
func (v value) withGateway(text string) (string, error) {
	if v.gateway == "" && strings.Contains(text, gatewayBlank) {
		return "", v.secrets.outOfReach(v.errorf("holds %s, but the gateway has no name; set GNSSD_GATEWAY or the key gateway", gatewayBlank))
	}
	return strings.ReplaceAll(text, gatewayBlank, v.gateway), nil
}

// perGateway has a parser read its value with the gateway's name filled in. One that is out of reach is read as typed.
func perGateway(parse parser[string]) parser[string] {
	return func(v value) (string, error) {
		text, err := v.withGateway(v.node.Value)
		if err != nil {
			return "", err
		}
		if v.node.Kind == yaml.ScalarNode && text != "" {
			v.node = new(*v.node) // An anchor shares the node with keys that take no name.
			v.node.Value = text
		}
		return parse(v)
	}
}
