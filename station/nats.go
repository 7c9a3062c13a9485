package station

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/natsserver"
)

const (
	clusterReplicas = 3

	// A server that has lost power says nothing, and the next should have the connection in seconds.
	pingEvery   = time.Second
	missedPings = 4
	redialAfter = 250 * time.Millisecond
)

// process is what a centre and a cell both have: NATS servers, and keys to sign in there.
type process struct {
	config   Config
	keys     natsserver.Keys
	embedded *natsserver.Server // nil with outside servers
	closers  []func()
}

func (s *process) onClose(closer func()) { s.closers = append(s.closers, closer) }

func (s *process) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (s *Station) openJetStream() error {
	if s.config.NATS == "" {
		if err := s.embed(s.config.Dir, s.keys.Accounts()); err != nil {
			return err
		}
	}
	conn, err := s.connect(natsserver.State, "state")
	if err == nil {
		err = checkPayload(conn)
	}
	if err != nil {
		return err
	}
	s.replicas = 1
	if conn.ConnectedClusterName() != "" {
		s.replicas = clusterReplicas
	}
	var options []jetstream.JetStreamOpt
	if s.embedded != nil { // it may be slow in a crowd, but loses no request
		options = append(options, jetstream.WithDefaultTimeout(time.Minute))
	}
	s.js, err = jetstream.New(conn, options...)
	return err
}

func (s *process) embed(storeDir, accounts string) (err error) {
	config := natsserver.Config{Dir: storeDir, Accounts: accounts, Log: s.config.Log}
	if service := s.config.Service; service != nil {
		config.Listen, config.TLS = service.Listen, service.TLS
	}
	if s.embedded, err = natsserver.Open(config); err == nil {
		s.onClose(s.embedded.Close)
	}
	return err
}

// connect gives each part a connection of its own, so that a flood of heartbeats
// holds up neither results nor commits.
func (s *process) connect(account natsserver.Account, purpose string) (*nats.Conn, error) {
	log := s.config.Log.With().Str("connection", purpose).Logger().Sample(&zerolog.BurstSampler{Burst: 3, Period: 10 * time.Second})
	options := []nats.Option{nats.Name("oddci " + purpose), nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn().Err(err).Msg("trouble with NATS") }),
	}
	if account == natsserver.State || account == natsserver.Link {
		options = append(options,
			nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { s.config.Log.Warn().Err(err).Msg("NATS is gone; reconnecting") }),
			nats.ReconnectHandler(func(conn *nats.Conn) { s.config.Log.Info().Msgf("reconnected to %s", conn.ConnectedUrlRedacted()) }))
	}
	if account != natsserver.State {
		options = append(options, nats.ReconnectBufSize(-1)) // by then a lease or a reset would be stale
	}
	conn, err := s.dial(account, options...)
	if err == nil {
		s.onClose(conn.Close)
	}
	return conn, err
}

func (s *process) dial(account natsserver.Account, options ...nats.Option) (*nats.Conn, error) {
	options = append(options, nats.MaxReconnects(-1), nats.ReconnectWait(redialAfter), nats.IgnoreAuthErrorAbort())
	if s.embedded != nil {
		return s.embedded.Connect(append(options, s.keys.As(account))...)
	}
	if service := s.config.Service; service != nil {
		options = append(options, s.keys.As(account), nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(missedPings))
		if service.TLS != nil {
			options = append(options, nats.Secure(service.TLS))
		}
	}
	conn, err := nats.Connect(s.config.NATS, options...)
	switch {
	case err == nil:
		return conn, nil
	case s.config.Service != nil && (errors.Is(err, nats.ErrNkeysNotSupported) || errors.Is(err, nats.ErrAuthorization)):
		return nil, fmt.Errorf("NATS does not know this station (%w): its configuration must include the %s in %s, and a standby needs the same %s",
			err, AccountsFile, s.config.Dir, keyFile)
	}
	return nil, fmt.Errorf("connecting to NATS: %w: check --nats, and that the server is up", err)
}

// listen lets boxes into the embedded server, if there is one, and returns its port.
func (s *process) listen() (port uint16, err error) {
	if s.embedded == nil {
		return 0, nil
	}
	if port, err = s.embedded.Listen(); err != nil {
		err = fmt.Errorf("%w: choose another --nats-listen", err)
	}
	return port, err
}
