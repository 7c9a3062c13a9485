// Package broker embeds a NATS server with JetStream.
package broker

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const startTimeout = time.Minute

// Broker is a running NATS server.
type Broker struct {
	server *server.Server
}

// Start runs a server that only this process can reach, with its state in dir.
func Start(dir string) (*Broker, error) {
	embedded, err := server.NewServer(&server.Options{
		DontListen:     true,
		NoSigs:         true,
		NoLog:          true,
		NoSublistCache: true, // with a subject per box the cache only churns
		JetStream:      true,
		StoreDir:       dir,
		SyncAlways:     true, // an acknowledged write must outlive a power cut
	})
	if err != nil {
		return nil, fmt.Errorf("starting NATS: %w", err)
	}
	embedded.Start()
	if !embedded.ReadyForConnections(startTimeout) {
		embedded.Shutdown()
		return nil, errors.New("NATS did not start: check that the state directory is writable")
	}
	return &Broker{embedded}, nil
}

// Connect opens a connection within the process.
func (b *Broker) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(b.server))...)
}

// Close stops the server and waits until its files are closed.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
