package cliutil

import (
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// The flags that every command inherits.
const (
	FlagJSON    = "json"
	FlagVerbose = "verbose"
)

// JSON reports whether the user asked for --json.
func JSON(cmd *cobra.Command) bool {
	set, _ := cmd.Flags().GetBool(FlagJSON)
	return set
}

// Print writes a command's result to stdout: as one JSON object under --json,
// otherwise as text writes it.
func Print[T any](cmd *cobra.Command, result T, text func(io.Writer, T)) error {
	if !JSON(cmd) {
		text(cmd.OutOrStdout(), result)
		return nil
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Logger returns the log on stderr, with debug lines under --verbose.
func Logger(cmd *cobra.Command) zerolog.Logger {
	level := zerolog.InfoLevel
	if verbose, _ := cmd.Flags().GetBool(FlagVerbose); verbose {
		level = zerolog.DebugLevel
	}
	out := cmd.ErrOrStderr()
	console := zerolog.ConsoleWriter{Out: out, NoColor: !IsTerminal(out), TimeFormat: time.TimeOnly}
	return zerolog.New(console).Level(level).With().Timestamp().Logger()
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
