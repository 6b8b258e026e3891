package main

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
)

// configFlags are the flags that say which configuration a command works with.
type configFlags struct {
	path      string
	overrides config.Overrides
}

func addConfigFlags(cmd *cobra.Command) *configFlags {
	// Only a command that sends to the sinks needs their secrets.
	f := &configFlags{overrides: config.Overrides{SecretsOptional: true}}
	cmd.Flags().StringVarP(&f.path, "config", "c", "", "YAML configuration `file`")
	return f
}

func (f *configFlags) addZones(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.overrides.Zones, "zones", "z", nil,
		"`path` of a GeoJSON, KML, KMZ or CSV file or a folder of them, in place of the configured zones; repeatable")
}

// installedConfig is where the service keeps its configuration.
var installedConfig = "/etc/gnssd/gnssd.yaml"

// useInstalled is for commands that concern the service: without --config they go by its file, if there is one.
func (f *configFlags) useInstalled() {
	if f.path != "" {
		return
	}
	if _, err := os.Stat(installedConfig); !errors.Is(err, fs.ErrNotExist) {
		f.path = installedConfig
	}
}

func (f *configFlags) load() (*config.Config, error) { return config.Load(f.path, f.overrides) }
