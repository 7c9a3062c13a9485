package boot

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAnAgentThatNeverInitialisesIsKilled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nexec sleep 600\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	agent, err := startXlet(path, Config{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer agent.endFeed()
	agent.started = time.Now().Add(-stuckAfter - time.Second)
	(&Manager{xlet: agent}).endIfStuck()
	if err := <-agent.exited; err == nil || err.Error() != "signal: killed" {
		t.Errorf("the agent ended with %v", err)
	}
}
