package technical

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestMarksSurviveWrappingAndQuoting(t *testing.T) {
	cause := fmt.Errorf("the program%w is damaged: %w", Only(" 9f86d081"), Or("give --image again", "choose it again"))
	quoted := Quoting(fmt.Errorf("%s (%w)", cause.Error(), io.EOF), cause)
	err := fmt.Errorf("block 1: %w", quoted)
	if got, want := err.Error(), "block 1: the program 9f86d081 is damaged: give --image again (EOF)"; got != want {
		t.Errorf("the message is %q, want %q", got, want)
	}
	if got, want := Omit(err), "block 1: the program is damaged: choose it again (EOF)"; got != want {
		t.Errorf("a form shows %q, want %q", got, want)
	}
	if !errors.Is(err, io.EOF) || Omit(io.EOF) != "EOF" {
		t.Error("an error without marks is changed")
	}
}
