package pna_test

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"

	"github.com/oddci/oddci/pna"
	"github.com/oddci/oddci/pna/dve"
)

// A receiver's own software lends two cores, and feeds the box its tuner's stream.
func Example() {
	dve.Main()
	trust, errTrust := pna.ReadTrust("station.pub")
	token, errToken := os.ReadFile("enrol.token")
	if err := errors.Join(errTrust, errToken); err != nil {
		log.Fatal(err)
	}
	b, err := pna.Open(pna.Config{Trust: trust, Token: strings.TrimSpace(string(token)), Dir: "box", Cores: 2})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(b.Run(context.Background(), os.Stdin), b.Close()); err != nil {
		log.Fatal(err)
	}
}
