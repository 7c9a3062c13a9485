package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/oddci/oddci/cmd/internal/cliutil"
)

const flagConfig = "config"

// applySettings fills the flags that the command line left out, from ODDCI_*
// variables and then from the --config file.
func applySettings(cmd *cobra.Command) error {
	settings := viper.New()
	settings.SetEnvPrefix("oddci")
	settings.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	settings.AutomaticEnv()
	if err := applySetting(cmd, settings, cmd.Flag(flagConfig)); err != nil {
		return err
	}
	if file := cmd.Flag(flagConfig).Value.String(); file != "" {
		if err := readConfig(settings, file); err != nil {
			return fmt.Errorf("--config %s: %w", file, err)
		}
		for _, key := range settings.AllKeys() {
			if !hasFlag(cmd.Root(), key) {
				return fmt.Errorf("--config %s: no command has a setting %q: keys are flag names, such as heartbeat-rate", file, key)
			}
		}
	}
	var err error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		err = errors.Join(err, applySetting(cmd, settings, flag))
	})
	return err
}

func applySetting(cmd *cobra.Command, settings *viper.Viper, flag *pflag.Flag) error {
	if flag.Changed || !settings.IsSet(flag.Name) {
		return nil
	}
	values := []string{settings.GetString(flag.Name)}
	if values[0] == "" {
		values = settings.GetStringSlice(flag.Name)
	}
	cliutil.MarkInherited(flag)
	for _, value := range values {
		if err := cmd.Flags().Set(flag.Name, value); err != nil {
			return fmt.Errorf("in the environment or --config: %w", err)
		}
	}
	return nil
}

func hasFlag(cmd *cobra.Command, name string) bool {
	for _, child := range cmd.Commands() {
		if hasFlag(child, name) {
			return true
		}
	}
	return cmd.Flag(name) != nil
}
