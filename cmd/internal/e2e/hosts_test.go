//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
)

func TestAHostsBoxFollowsItsAccountAndItsTokenFile(t *testing.T) {
	t.Parallel()
	air, tokenFile := newTransmitter(t), filepath.Join(t.TempDir(), "lab.token")
	s := newStation(t, "--to", air.address(), "--bitrate", "40M").withAgent().start()
	saveToken := func() {
		testenv.Check(t, os.WriteFile(tokenFile, []byte(s.oddci("account", "enrolment", "lab")), 0o600))
	}
	credit := func(name string) account.Credit { return testenv.Must(s.api().Account(t.Context(), name)).Credit }
	s.oddci("account", "add", "lab", "--role", "host")
	saveToken()
	lent := start(t, command(t, "pna", "boot", "--tuner", air.tuner(), "--trust", s.file("station.pub"), "--token-file", tokenFile, "--dir", t.TempDir()))
	job := s.submit(s.provision(1), 300)
	eventually(t, "the job is under way", func() bool { return s.status(job).Done > 0 })

	s.oddci("account", "enrolment", "lab", "--renew")
	s.awaitAudience(0)
	lent.await("Put a current token in " + tokenFile)
	saveToken()
	s.finish(job)
	eventually(t, "the job is paid for", func() bool { return credit(account.Operator).Spent == 300 })
	if lab, admin := credit("lab"), credit(account.Operator); lab.Earned != 300 || admin.Earned != 0 {
		t.Errorf("lab earned %d, and admin %d", lab.Earned, admin.Earned)
	}

	s.oddci("account", "set", "lab", "--disabled")
	s.awaitAudience(0)
	s.oddci("account", "set", "lab", "--disabled=false")
	s.awaitAudience(1)

	s.oddci("account", "set", "lab", "--role", "client")
	s.awaitAudience(0)
	s.kill()
	s.start().await("lacks the host role")
	s.oddci("account", "enrolment", "lab", "--renew")
	s.oddci("account", "set", "lab", "--role", "host")
	s.await("its token has been replaced")
	saveToken()
	s.awaitAudience(1)

	s.oddci("account", "delete", "lab")
	s.awaitAudience(0)
	if starts := lent.said("tuning in"); starts != 1 {
		t.Errorf("the agent started %d times", starts)
	}
}
