// Package natsserver embeds a NATS server with JetStream, and lays out the accounts
// that a station needs on any server.
package natsserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

const (
	startTimeout   = time.Minute
	maxConnections = 1 << 20 // the limit on open files comes first
	maxStore       = 1 << 60
	compactEvery   = 10 * time.Second // how long deleted messages can keep their room
	tlsSeconds     = 10               // a slow box's handshake, in a crowd
)

// Config is how a server runs.
type Config struct {
	Dir      string // its state; without one it has no JetStream
	Accounts string // from [Keys.Accounts]; without them everyone may do anything

	// Listen, if set, is where [Server.Listen] lets boxes in. With a Dir, browsers and cells
	// then have listeners on loopback, for a proxy to lead to.
	Listen netip.AddrPort
	TLS    *tls.Config

	Log zerolog.Logger
}

// Server is a running NATS server.
type Server struct {
	server *server.Server
	log    *serverLog
}

// Start runs a server that only this process can reach, with its state in dir.
func Start(dir string) (*Server, error) { return Open(Config{Dir: dir, Log: zerolog.Nop()}) }

// Open runs a server that does not listen for boxes yet.
func Open(config Config) (*Server, error) {
	options, err := config.options()
	if err != nil {
		return nil, fmt.Errorf("configuring NATS: %w", err)
	}
	b := &Server{log: newServerLog(config.Log, len(options.LeafNode.Remotes) > 0)}
	if b.server, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("starting NATS: %w", err)
	}
	b.server.SetLogger(b.log, false, false)
	b.server.Start()
	if err := b.log.fatal(); err != nil || !b.server.ReadyForConnections(startTimeout) {
		b.Close()
		return nil, fmt.Errorf("NATS did not start: %w: check that the state directory is writable and its disk not full",
			cmp.Or(err, errors.New("it took too long")))
	}
	return b, nil
}

func (c Config) options() (*server.Options, error) {
	options := &server.Options{}
	if err := options.ProcessConfigString(c.Accounts); c.Accounts != "" && err != nil {
		return nil, err
	}
	options.DontListen, options.NoSigs = true, true
	options.NoSublistCache = true        // with a subject per box the cache only churns
	options.DisableShortFirstPing = true // it would fail a box that is still waiting to be admitted
	options.JetStream, options.StoreDir = c.Dir != "", c.Dir
	// The default limit follows the free space at the start, and so can fall below what is stored.
	options.JetStreamMaxMemory, options.JetStreamMaxStore = maxStore, maxStore
	options.SyncAlways = true // an acknowledged write must outlive a power cut
	options.SyncInterval = compactEvery
	if c.Listen.IsValid() {
		options.Host, options.Port = c.Listen.Addr().String(), cmp.Or(int(c.Listen.Port()), server.RANDOM_PORT)
		options.TLSConfig, options.TLSTimeout, options.MaxConn = c.TLS, tlsSeconds, maxConnections
	}
	if c.Listen.IsValid() && options.JetStream {
		options.Websocket = server.WebsocketOpts{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoTLS: true}
		options.LeafNode = server.LeafNodeOpts{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoAdvertise: true, AuthTimeout: options.AuthTimeout}
	}
	return options, nil
}

// Listen lets boxes in, if it has not yet, and returns the port.
// Someone should be answering the server's questions about them by then:
// one that is lost keeps a box waiting for seconds.
func (b *Server) Listen() (port uint16, err error) {
	if b.server.Addr() == nil {
		b.server.AcceptLoop(make(chan struct{}))
	}
	address, ok := b.server.Addr().(*net.TCPAddr)
	if !ok {
		return 0, cmp.Or(b.log.fatal(), server.ErrServerNotRunning)
	}
	return address.AddrPort().Port(), nil
}

// WebSocket returns the URL of the listener for browsers and cells.
func (b *Server) WebSocket() string { return b.server.WebsocketURL() }

// Received returns how many messages the server has received, by its own count.
func (b *Server) Received() int64 {
	stats, _ := b.server.Varz(nil) // it has no way to fail
	return stats.InMsgs
}

// Connect opens a connection within the process.
func (b *Server) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(b.server))...)
}

// Health says why the server cannot store anything, as after a full disk. It
// stays so until it is started again.
func (b *Server) Health() error {
	if !b.server.JetStreamEnabled() {
		return errors.New("JetStream has stopped")
	}
	// The server also complains of a pause of a millisecond, and of a stream that is just being made.
	for _, fault := range b.server.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if fault.Type != server.HealthzErrorConn && !strings.HasSuffix(fault.Error, "could not be recovered") {
			return errors.New(fault.Error)
		}
	}
	return nil
}

// Close stops the server and waits until its files are closed.
func (b *Server) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
