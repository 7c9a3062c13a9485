// Command steps notes each of its runs in a checkpoint of several pieces. The first run fails,
// the second never ends, and the third prints the notes. With an argument it only waits so long.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		wait, _ := time.ParseDuration(os.Args[1])
		for range wait / (100 * time.Millisecond) {
			time.Sleep(100 * time.Millisecond)
		}
		fmt.Println("waited")
		return
	}
	path := os.Getenv("ODDCI_CHECKPOINT")
	notes, _ := os.ReadFile(path) // the first run has none
	runs := bytes.Count(notes, []byte("run"))
	notes = append(append(notes, "run"...), make([]byte, 150_000)...)
	if err := os.WriteFile(path, notes, 0o600); err != nil {
		log.Fatal(err)
	}
	switch runs {
	case 0:
		os.Exit(1)
	case 1:
		time.Sleep(time.Hour)
	}
	fmt.Println(runs+1, "runs,", len(notes), "bytes")
}
