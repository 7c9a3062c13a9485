// Guest prints each file of the common data that its arguments name, and then its
// input. An input that starts with ! goes to stderr instead, and fails the task. One that
// holds a ? is remarked on there. The variable KEEP becomes an output file.
package main

import (
	"bytes"
	"io"
	"os"
)

func main() {
	input, _ := io.ReadAll(os.Stdin)
	if len(input) > 0 && input[0] == '!' {
		os.Stderr.Write(input)
		os.Exit(7)
	}
	if bytes.Contains(input, []byte("?")) {
		os.Stderr.WriteString("<b>doubtful\n")
	}
	if text := os.Getenv("KEEP"); text != "" {
		if err := os.WriteFile(os.Getenv("ODDCI_OUT")+"/kept", []byte(text), 0o600); err != nil {
			panic(err)
		}
	}
	for _, name := range os.Args[1:] {
		content, err := os.ReadFile(name)
		if err != nil {
			panic(err)
		}
		os.Stdout.Write(content)
	}
	os.Stdout.Write(input)
}
