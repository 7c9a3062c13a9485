package station

import (
	"context"
	"crypto/tls"
	"errors"
	"net/netip"
	"sync"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
)

// Service is what a station needs to admit boxes from outside the process.
type Service struct {
	Listen netip.AddrPort // of the embedded server
	TLS    *tls.Config    // the embedded server's own, or that for reaching outside ones

	// Addresses returns those for the air, given the port on which the embedded server listens.
	Addresses func(port uint16) []string
	// AdmitsTab reports whether a lender's browser tabs may be boxes. With nil, none may.
	AdmitsTab func(admission.Lender) bool
	// StandingBy is called when another station turns out to hold the lease.
	StandingBy func()
	// Paired, if set, is called when another running station is heard of, on air or standing by.
	Paired func()
}

func (s *Station) openService(ctx context.Context) (err error) {
	service := s.config.Service
	if s.Tokens, err = prepareFiles(s.config.Dir, s.keys); err != nil {
		return err
	}
	if s.embedded == nil {
		if err := s.takeLease(ctx); err != nil {
			return err
		}
	}
	if err := s.openGate(ctx); err != nil {
		return err
	}
	s.background(s.watchStorage)
	if s.embedded == nil {
		s.Addresses = service.Addresses(0)
		return s.openController(ctx)
	}
	s.WebSocket = s.embedded.WebSocket()

	// The crowd that waits at a known port comes in only once the controller is open.
	// Any other port has to be opened first, for the control file to name it.
	port := service.Listen.Port()
	if port == 0 {
		if port, err = s.listen(); err != nil {
			return err
		}
	}
	s.Addresses = service.Addresses(port)
	if err := s.openController(ctx); err != nil {
		return err
	}
	_, err = s.listen()
	return err
}

func (s *Station) openGate(ctx context.Context) (err error) {
	owner := func(id box.ID) string { return s.Gate.Owner(id) } // first asked by the backend, which opens later
	if s.Accounts, err = accountstore.Open(ctx, accountstore.Config{JetStream: s.js, Replicas: s.replicas, Fence: s.fence, AdminToken: s.Tokens.Admin, Owner: owner}); err != nil {
		return err
	}
	config := admission.Config{
		Keys: s.keys, EnrolToken: s.Tokens.Enrol, FleetToken: s.Tokens.Fleet, JetStream: s.js, Replicas: s.replicas, Fence: s.fence, Log: s.config.Log,
		Operator: account.Operator, Enrolment: s.Accounts.Enrolment, AdmitsTab: s.config.Service.AdmitsTab, Televisions: s.config.Controller.Televisions,
		Serves: func(id box.ID) bool {
			census := s.census.Load()
			return census == nil || census.Serves(id)
		},
		Forget: func(id box.ID) {
			if census := s.census.Load(); census != nil {
				census.Forget(id)
			}
		},
	}
	if config.Requests, err = s.connect(natsserver.Gate, "admission"); err != nil {
		return err
	}
	if config.System, err = s.connect(natsserver.System, "bans"); err != nil {
		return err
	}
	if s.embedded == nil {
		if err := s.inspectServers(config.System); err != nil {
			return err
		}
	}
	if s.Gate, err = admission.Open(ctx, config); err != nil {
		return err
	}
	s.onClose(s.Gate.Close)
	s.config.Controller.Guard, s.config.Backend.Guard, s.config.Backend.Ledger = s.Gate, diskGuard{s.Gate, s.Disk}, s.Accounts
	s.config.Backend.Lender = func(id box.ID) backend.Lender { return backend.Lender(s.Gate.Lender(id)) }
	return nil
}

// background runs watch until the station closes. If it returns an error sooner, the station fails.
func (s *Station) background(watch func(context.Context) error) {
	ctx, stop := context.WithCancel(s.life)
	var watching sync.WaitGroup
	watching.Go(func() {
		if err := watch(ctx); ctx.Err() == nil {
			s.fail(err)
		}
	})
	s.onClose(func() {
		stop()
		watching.Wait()
	})
}

// Health says why the station cannot store anything just now.
func (s *Station) Health() error {
	if fault := s.storageFault.Load(); fault != nil {
		return *fault
	}
	if !s.MayTransmit() {
		return errors.New("the NATS cluster does not answer, and another station may have taken over")
	}
	return context.Cause(s.life)
}
