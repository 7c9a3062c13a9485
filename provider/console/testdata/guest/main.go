// Guest prints each file of the common data that its arguments name, and then its
// input. An input that starts with ! goes to stderr instead, and fails the task.
package main

import (
	"io"
	"os"
)

func main() {
	input, _ := io.ReadAll(os.Stdin)
	if len(input) > 0 && input[0] == '!' {
		os.Stderr.Write(input)
		os.Exit(7)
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
