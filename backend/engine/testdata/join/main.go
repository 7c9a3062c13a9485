// Command join is a post program that joins the results, as a block without one does.
package main

import (
	"log"
	"os"
)

func main() {
	results, err := os.ReadDir("in")
	check(err)
	for _, result := range results {
		content, err := os.ReadFile("in/" + result.Name())
		check(err)
		_, err = os.Stdout.Write(content)
		check(err)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
