package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/client"
)

// These tests are of a bad network. Package httpapi tries the client on a real station.

// scripted answers each request in turn. An answer that ends in "…" breaks off there.
func scripted(t *testing.T, answers ...string) *client.Client {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer, broken := strings.CutSuffix(answers[asked.Add(1)-1], "…")
		if answer == "502" {
			w.WriteHeader(http.StatusBadGateway)
		}
		if _, _ = io.WriteString(w, answer); broken {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(func() {
		if server.Close(); int(asked.Load()) != len(answers) {
			t.Errorf("%d requests, want %d", asked.Load(), len(answers))
		}
	})
	station, err := client.New(client.Config{URL: server.URL + "/", Patience: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return station
}

func TestDownloadGoesOnAfterABreak(t *testing.T) {
	var output strings.Builder
	err := scripted(t, "one tw…", "502", "on…", "one two three").Output(t.Context(), uuid.New(), &output)
	if err != nil || output.String() != "one two three" {
		t.Errorf("got %q, %v", &output, err)
	}
	if err := scripted(t, "one th…", "one two three").Output(t.Context(), uuid.New(), io.Discard); err == nil {
		t.Error("parts of two outputs were joined")
	}
}

func TestAFreshStartIsNeverSentTwice(t *testing.T) {
	if err := scripted(t, "502").Resume(t.Context(), uuid.New(), backend.ResumeOptions{From: "a"}); !errors.Is(err, provider.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherServerIsNamedAsSuch(t *testing.T) {
	if _, err := scripted(t, "<html>").Overview(t.Context()); err == nil || !strings.Contains(err.Error(), "as a station does") {
		t.Errorf("got %v", err)
	}
}
